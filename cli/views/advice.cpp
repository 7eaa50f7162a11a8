#include "cli/views/advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/limits.hpp"
#include "cli/views/queue_order.hpp"
#include "core/lifecycle/gang.hpp"
#include "core/model/creation_order.hpp"
#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker::cli {
namespace {

constexpr std::size_t kMostNamed = 5;

std::string describe_holder(const Holder& holder) {
  const std::string member = holder.member ? fmt::format("Member {} of ", *holder.member) : "";
  return fmt::format("{}{} is {}, and has {}.", member, holder.task.path(), name_of(holder.phase),
                     describe(holder.grant));
}

class Adviser {
 public:
  Adviser(const Task& task, const Vicinity& vicinity, const Shell& shell)
      : task_(task), vicinity_(vicinity), shell_(shell), holders_(find_holders(vicinity.survey)) {}

  Advice advise() {
    switch (task_.status.phase) {
      case Phase::Queued: queued(); break;
      case Phase::Reserved: reserved(); break;
      case Phase::Starting: starting(); break;
      case Phase::Running: suggest("To see its output", "logs", {"-f"}); break;
      case Phase::Settling: suggest("Proof usually comes within seconds", "wait"); break;
      case Phase::Fenced: fenced(); break;
      case Phase::Succeeded:
      case Phase::Failed:
      case Phase::Cancelled: ended(); break;
    }
    return std::move(advice_);
  }

 private:
  void queued() {
    const std::string& reason = task_.status.why.reason;
    if (reason.empty()) return unseen();
    if (competes_for_gpus(task_)) find_tenant();
    if (reason == Reason::Busy) return busy();
    if (reason == Reason::Preempting) return preempting();
    if (reason == Reason::NamespaceLimit) return at_limit();
    if (reason == Reason::OverNamespaceLimit) return over_limit();
    if (reason == Reason::GPUsFenced) return behind_fence();
    if (reason == Reason::BehindOwner || reason == Reason::OwnerFenced) return behind_owner();
    if (reason == Reason::Paused) return paused();
    if (reason == Reason::ConfigurationMissing) {
      advice_.waits_for.emplace_back("An administrator, to restart the controller with that flag.");
      return suggest("To give it up", "cancel");
    }
    if (reason == Reason::ClaimMissing) {
      return suggest_kubectl("To see which exist", {"get", "resourceclaims,resourceclaimtemplates"},
                             task_.ref.ns);
    }
    if (reason == Reason::FitsNowhere || reason == Reason::Unschedulable) {
      suggest_kubectl("To see what the nodes have", {"get", "nodeinventories", "-o", "wide"}, "");
      return suggest("To give it up", "cancel");
    }
    if (reason == Reason::VolumeMissing) {
      return suggest_kubectl("To see which claims exist", {"get", "pvc"}, task_.ref.ns);
    }
    if (reason == Reason::PodForbidden) {
      return suggest_kubectl("To see the namespace's limits",
                             {"describe", "resourcequota,limitrange"}, task_.ref.ns);
    }
    suggest_last_log();
    suggest("It goes on by itself", "wait");
  }

  void unseen() {
    advice_.waits_for.emplace_back("A controller, as none has written its status.");
    suggest_kubectl("To see whether one leads and renews its Lease",
                    {"get", "leases", "-A", "--field-selector",
                     "metadata.name=taskworker-controller", "-o", "yaml"},
                    "");
  }

  void paused() {
    advice_.waits_for.emplace_back("An administrator, who has paused admission.");
    const auto& found = vicinity_.release;
    const HelmRelease release = found.value_or(HelmRelease{"taskworker", "taskworker-system"});
    advice_.remedies.push_back(
        {fmt::format("To resume{}, from the folder that holds the chart",
                     found ? "" : " a release with the usual name"),
         shell_.helm({"upgrade", release.name, "charts/taskworker", "--reset-then-reuse-values",
                      "--set", "pauseAdmission=false"},
                     release.ns)});
  }

  void find_tenant() {
    for (const Tenant& tenant : tally_tenants(vicinity_.survey)) {
      if (tenant.share.ns == task_.ref.ns) advice_.tenant = tenant;
    }
  }

  void busy() {
    const bool wants_gpus = task_.status.requested_gpus > 0;
    name_holders([&](const Holder& each) { return !wants_gpus || each.grant.load.gpus > 0; });
    place_in_queue();
  }

  void preempting() {
    // `preempted` also has those of earlier times, which may be running again.
    const auto stops_for_it = [&](const Holder& holder) {
      const std::string name = holder.task.path();
      const bool stopping = holder.phase == Phase::Settling || holder.phase == Phase::Fenced;
      return name == task_.status.blocked_by ||
             (stopping && std::ranges::count(task_.status.preempted, name) > 0);
    };
    if (name_holders(stops_for_it) == 0 && !task_.status.blocked_by.empty()) {
      advice_.waits_for.push_back(task_.status.blocked_by + ", which is being stopped for it.");
    }
    suggest("It starts once they are proven gone", "wait", {"--for", "Admitted"});
  }

  void at_limit() {
    name_holders([&](const Holder& each) { return counts_towards_limit(each); });
    place_in_queue();
  }

  void over_limit() {
    const auto lasts = [&](const Holder& holder) {
      return std::ranges::any_of(vicinity_.survey.tasks, [&](const Task& each) {
        return each.ref.uid == holder.task.uid && each.spec->lasting;
      });
    };
    name_holders([&](const Holder& each) {
      return counts_towards_limit(each) && (in_doubt(each) || lasts(each));
    });
    suggest_kubectl("An administrator can raise the limit", {"edit", "gpushare", task_.ref.ns}, "");
    suggest("To give it up", "cancel");
  }

  [[nodiscard]] bool counts_towards_limit(const Holder& holder) const {
    return holder.task.ns == task_.ref.ns && holder.grant.load.gpus > 0;
  }

  void place_in_queue() {
    suggest_kubectl("To watch the GPUs and the queue", {"taskworker", "top"}, "");
    const Survey& survey = vicinity_.survey;
    std::int64_t ahead = 0;
    std::int64_t taking_turns = 0;
    int highest = task_.priority;
    bool passed = false;
    bool can_pass = true;
    for (const Task& other : queue_of(survey)) {
      passed = passed || other.ref.uid == task_.ref.uid;
      // Another namespace's limit keeps its tasks out of this one's way.
      const std::string& reason = other.status.why.reason;
      if (reason != Reason::Busy && reason != Reason::Preempting &&
          (reason != Reason::NamespaceLimit || other.ref.ns != task_.ref.ns))
        continue;
      if (take_turns(task_, other, survey)) {
        ++taking_turns;
      } else if (!passed) {
        ++ahead;
        const bool foreign = other.ref.ns != task_.ref.ns;
        const int theirs =
            foreign ? effective_priority(other.priority, other.ref.ns, survey) : other.priority;
        highest = std::max(highest, theirs);
        if (foreign && effective_priority(theirs + 1, task_.ref.ns, survey) <= theirs)
          can_pass = false;
      }
    }
    if (!passed) return;  // It has left the queue meanwhile.
    if (ahead > 0)
      advice_.waits_for.push_back(counted(ahead, "task") + " ahead of it in the queue.");
    if (taking_turns > 0) {
      advice_.waits_for.push_back(
          fmt::format("Perhaps {} of other namespaces. With GPUShares, the least recent weighted "
                      "use goes first.",
                      counted(taking_turns, "task")));
    }
    if (ahead == 0 || !can_pass || highest >= api::kMaxPriority) return;
    suggest_kubectl("To put it first",
                    {"patch", "tw", task_.ref.name, "--type", "merge", "-p",
                     fmt::format(R"({{"spec":{{"priority":{}}}}})", highest + 1)},
                    task_.ref.ns);
  }

  void behind_fence() {
    const auto in_the_way = [&](const Holder& holder) {
      return in_doubt(holder) && holder.task.path() == task_.status.blocked_by;
    };
    if (name_holders(in_the_way) > 0) return;
    advice_.waits_for.emplace_back("A fence that you may not see. Ask an administrator.");
    suggest_kubectl("An administrator can list the fences", {"taskworker", "unsettled", "-A"}, "");
  }

  void behind_owner() {
    const auto same_owner = [&](const Ref& other, const std::string& owner) {
      return other.ns == task_.ref.ns && other.uid != task_.ref.uid && owner == task_.spec->owner;
    };
    name_holders([&](const Holder& each) { return same_owner(each.task, each.owner); });
    std::vector<const Task*> elders;
    for (const Task& other : vicinity_.survey.tasks) {
      if (same_owner(other.ref, other.spec->owner) && !is_final(other.status.phase) &&
          CreationOrder::of(other) < CreationOrder::of(task_)) {
        elders.push_back(&other);
      }
    }
    if (elders.empty()) {
      if (!advice_.remedies.empty()) return;
      return suggest_kubectl("To see what holds its turn", {"taskworker", "unsettled"},
                             task_.ref.ns);
    }
    const Task& first =
        *std::ranges::min(elders, {}, [](const Task* each) { return CreationOrder::of(*each); });
    if (elders.size() > 1 || holders_of(first).empty()) {
      advice_.waits_for.push_back(fmt::format("{} of the same owner, starting with {}.",
                                              counted(std::ssize(elders), "older task"),
                                              first.ref.name));
    }
    advice_.remedies.push_back({"To see how that one fares", shell_.on_task("why", first.ref)});
  }

  void reserved() {
    const auto& held = task_.status.reservation;
    if (task_.spec->reserving && held && held->expires_at) {
      advice_.waits_for.push_back(
          fmt::format("Its spec.template, until {}.", format_instant(*held->expires_at)));
    }
    suggest("To let go of what it holds", "cancel");
  }

  void starting() {
    const Gang gang = latest_gang(task_.status);
    const auto late =
        std::ranges::find_if(gang, [](const Attempt& each) { return !each.started_at; });
    if (late != gang.end()) suggest_describing(*late);
  }

  void fenced() {
    for (const Holder& holder : holders_of(task_)) {
      if (in_doubt(holder)) await_proof(holder);
    }
  }

  void await_proof(const Holder& holder) {
    const std::string& node = holder.grant.node;
    advice_.waits_for.push_back(
        fmt::format("Proof that the processes of pod {} are gone.", holder.pod.name));
    if (holder.reason == Reason::ReportOverdue) {
      suggest_kubectl("To see what delays its stop", {"describe", "pod", holder.pod.name},
                      holder.pod.ns);
    }
    if (!node.empty() && holder.reason != Reason::NodeDeleted &&
        holder.reason != Reason::NodeReplaced) {
      suggest_kubectl(holder.reason == Reason::PodVanished
                          ? "A reboot of the node is proof. To see the node"
                          : "Its kubelet's report is proof. To see why there is none",
                      {"describe", "node", node}, "");
    }
    advice_.remedies.push_back(attest_remedy(holder, shell_));
  }

  void ended() {
    if (task_.status.phase == Phase::Failed) suggest_last_log();
    if (task_.status.why.reason == Reason::InvalidSpec) {
      suggest_kubectl("A spec cannot change. To get it for editing",
                      {"get", "tw", task_.ref.name, "-o", "yaml"}, task_.ref.ns);
    }
    if (task_.status.result && !task_.receipt) {
      advice_.waits_for.emplace_back("A receipt for its staged result.");
      suggest("Once the result has been received", "receipt", {"--state", "Received"});
    }
  }

  void suggest_last_log() {
    const Gang gang = latest_gang(task_.status);
    const Attempt* failed = settled(gang) ? culprit(gang) : nullptr;
    if (!failed) return;
    const Evidence::Kind proof = failed->evidence->kind;
    if (proof != Evidence::Kind::KubeletReport && proof != Evidence::Kind::AgentReport) return;
    if (!failed->started_at) return suggest_describing(*failed);
    Shell::Words flags{"--attempt", std::to_string(failed->number)};
    if (gang.size() > 1) flags.insert(flags.end(), {"--member", std::to_string(failed->member)});
    suggest("To see what the worker wrote", "logs", flags);
  }

  void suggest_describing(const Attempt& attempt) {
    suggest_kubectl("To see what the kubelet says", {"describe", "pod", attempt.pod_name},
                    task_.ref.ns);
  }

  template <class Predicate>
  std::size_t name_holders(Predicate wanted) {
    std::size_t count = 0;
    for (const Holder& holder : holders_) {
      if (!wanted(holder) || ++count > kMostNamed) continue;
      advice_.waits_for.push_back(describe_holder(holder));
      if (in_doubt(holder)) advice_.remedies.push_back(attest_remedy(holder, shell_));
    }
    if (count > kMostNamed)
      advice_.waits_for.push_back(fmt::format("{} more.", count - kMostNamed));
    return count;
  }

  void suggest(std::string text, const char* verb, const Shell::Words& flags = {}) {
    advice_.remedies.push_back({std::move(text), shell_.on_task(verb, task_.ref, flags)});
  }

  void suggest_kubectl(std::string text, Shell::Words words, const std::string& ns) {
    advice_.remedies.push_back({std::move(text), shell_.kubectl(std::move(words), ns)});
  }

  const Task& task_;
  const Vicinity& vicinity_;
  const Shell& shell_;
  std::vector<Holder> holders_;
  Advice advice_;
};

}  // namespace

bool competes_for_gpus(const Task& task) {
  const std::string& reason = task.status.why.reason;
  return reason == Reason::Busy || reason == Reason::Preempting || reason == Reason::GPUsFenced ||
         reason == Reason::NamespaceLimit || reason == Reason::OverNamespaceLimit;
}

Advice advise(const Task& task, const Vicinity& vicinity, const Shell& shell) {
  return Adviser(task, vicinity, shell).advise();
}

Advice advise_on_orphans(const std::vector<Holder>& orphans, const Shell& shell) {
  Advice advice;
  for (const Holder& orphan : orphans) {
    advice.waits_for.push_back(
        fmt::format("Proof that the processes of pod {} are gone. It has {}.", orphan.pod.name,
                    describe(orphan.grant)));
    advice.remedies.push_back(attest_remedy(orphan, shell));
  }
  return advice;
}

}  // namespace taskworker::cli
