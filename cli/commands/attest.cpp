#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "api/dns_name.hpp"
#include "api/fence.hpp"
#include "api/limits.hpp"
#include "api/text.hpp"
#include "cli/cluster/sources.hpp"
#include "cli/cluster/task_watch.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/shell.hpp"
#include "cli/output/table.hpp"
#include "cli/views/holders.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

struct AttestFlags {
  std::string node;
  std::optional<std::int64_t> member;
  std::optional<Uid> pod;
  std::string reason;
  bool yes = false;
  OptionalDuration timeout;
};

constexpr kube::Duration kVerdictPatience{30'000};
constexpr std::size_t kLongestNamePrefix = 50;

std::string checked_reason(const std::string& text) {
  std::string reason = checked_utf8(text, "--reason");
  if (reason.find_first_not_of(" \t\r\n") == std::string::npos) {
    throw UsageError("attest needs --reason, to say how you know that the processes are gone");
  }
  if (api::clip(reason, api::kMaxQuote) != reason) {
    throw UsageError(fmt::format("--reason must have at most {} characters", api::kMaxQuote));
  }
  return reason;
}

// What --member and --pod-uid leave.
struct Narrowing {
  std::optional<std::int64_t> member;
  std::optional<Uid> pod;

  [[nodiscard]] bool admits(const Holder& holder) const {
    return (!member || holder.member.value_or(0) == *member) && (!pod || holder.pod.uid == *pod);
  }
};

std::vector<Holder> attempts_on_node(Session& session, const std::string& node,
                                     const Narrowing& narrowing, const std::string& ns) {
  const auto survey = survey_if_allowed(session, ns);
  if (!survey) throw std::runtime_error("you may not list TaskWorkers there; narrow it with -n");
  auto holders = find_holders(*survey);
  std::erase_if(holders, [&](const Holder& each) {
    return each.grant.node != node || !narrowing.admits(each);
  });
  const auto others = std::erase_if(holders, [](const Holder& each) { return !in_doubt(each); });
  if (!holders.empty()) return holders;
  throw std::runtime_error(fmt::format(
      "nothing is fenced on node {}{}", node,
      others > 0 ? "; if it has just died, wait for its tasks to be Fenced" : "; check the name"));
}

std::vector<Holder> attempts_of_task(Session& session, const std::string& name,
                                     const Narrowing& narrowing, const Shell& shell) {
  const auto& [member, pod] = narrowing;
  const std::optional<Task> task = find_task(session, name);
  std::vector<Holder> own;
  std::vector<Holder> orphans;  // An earlier task of this name may have left a fence behind.
  Survey survey = survey_if_allowed(session, session.ns()).value_or(Survey());
  if (task && survey.tasks.empty()) survey.tasks = {*task};
  bool peers_stopping = false;
  for (const Holder& holder : find_holders(survey)) {
    if (holder.task.name != name || !narrowing.admits(holder)) continue;
    // One that is stopping may be attested ahead of its fence, but never along with its peers.
    const bool singled_out = member || pod || !holder.member;
    if (holder.phase == Phase::Fenced || (holder.phase == Phase::Settling && singled_out)) {
      (holder.orphaned ? orphans : own).push_back(holder);
    } else if (holder.orphaned) {
      peers_stopping = true;
    }
  }
  if (!own.empty()) return own;
  if (!orphans.empty()) return orphans;
  if (pod || peers_stopping) {
    throw std::runtime_error(
        fmt::format("{} {}; for the pods that are left, and the command for each, see {}", name,
                    pod ? "has no such pod in doubt" : "has left pods that may only be stopping",
                    shell.kubectl({"taskworker", "unsettled"}, session.ns())));
  }
  if (!task) throw no_such_task(session.ns(), name);
  const std::string state = member ? fmt::format("has no fenced member {}", *member)
                                   : fmt::format("is {}", name_of(task->status.phase));
  throw std::runtime_error(fmt::format("taskworker/{} {}, so there is no fence to end; see {}",
                                       name, state, shell.on_task("why", task->ref)));
}

void confirm(const std::vector<Holder>& attempts) {
  Table table{"TASK", "ATTEMPT", "POD", "NODE", "GPU-IDS", "REASON"};
  for (const Holder& each : attempts) {
    table.add({each.task.path(), std::to_string(each.attempt), each.pod.name,
               or_none(each.grant.node), or_none(each.grant.gpus.str()), or_none(each.reason)});
  }
  for (const std::string& line : table.lines(Palette())) note(line);
  note("");
  note("Attesting releases the GPUs and lets a retry start. If these processes still live, a task");
  note("will run twice. It cannot be undone.");
  if (isatty(STDIN_FILENO) != 1) {
    throw std::runtime_error("there is no terminal to ask on; if you are sure, add --yes");
  }
  std::cerr << "Are these processes gone? Type yes to attest: ";
  std::string answer;
  std::getline(std::cin, answer);
  if (answer != "yes") throw std::runtime_error("nothing was attested");
}

Attestation submit(Session& session, const Holder& attempt, const std::string& reason) {
  Json object = api::encode_attestation({.attempt = attempt.pod.uid, .reason = reason});
  // A refused attestation stays, so a second one for the same attempt needs another name.
  const std::string prefix = api::name_prefix(attempt.pod.name, kLongestNamePrefix);
  object["metadata"] = {
      {"generateName", (api::is_dns_subdomain(prefix) ? prefix : "attempt") + "-"}};
  return api::decode_attestation(session.create(all_attestations().collection.path, object));
}

Attestation await_verdict(Session& session, Attestation attestation, const Timer& deadline) {
  Source<Attestation> source = all_attestations();
  source.collection = only(source.collection.path, attestation.name);
  Watch watch(session, std::move(source));
  watch.await_answer();
  session.wait_until([&] {
    if (!watch.empty()) attestation = watch.records().front();
    if (attestation.status.state != Attestation::State::Pending) return true;
    watch.throw_if_refused();
    return deadline.expired();
  });
  return attestation;
}

int attest_attempts(const Arguments& arguments, const AttestFlags& flags) {
  const std::vector<std::string>& names = arguments.names;
  if (names.empty() == flags.node.empty()) {
    throw UsageError("attest needs either the NAME of a task or --node NODE");
  }
  const std::string node = names.empty() ? checked_name(flags.node, "--node") : "";
  const Narrowing narrowing{flags.member, flags.pod};
  if (narrowing.member && names.empty()) throw UsageError("--member cannot go with --node");
  const std::string reason = checked_reason(flags.reason);
  Session session(arguments);
  const std::vector<Holder> attempts =
      names.empty() ? attempts_on_node(session, node, narrowing, arguments.ns)
                    : attempts_of_task(session, names.front(), narrowing, Shell(arguments));
  if (!flags.yes) confirm(attempts);

  std::vector<Attestation> submitted;
  for (const Holder& attempt : attempts) {
    submitted.push_back(submit(session, attempt, reason));
    note(fmt::format("attestation/{} created", submitted.back().name));
  }
  const Timer deadline(session, flags.timeout.value_or(kVerdictPatience));
  int status = kSuccess;
  for (std::size_t index = 0; index < attempts.size(); ++index) {
    const auto [state, why, task, on_node] =
        await_verdict(session, submitted[index], deadline).status;
    std::cout << Palette().paint(fmt::format(
                     "{} {}: {}. {}", attempts[index].task.path(),
                     name_attempt(attempts[index].attempt, attempts[index].member), name_of(state),
                     why.message.empty() ? "No controller has answered yet." : why.message))
              << '\n';
    if (state == Attestation::State::Refused) status = kFailure;
    if (state == Attestation::State::Pending && status == kSuccess) status = kTimedOut;
  }
  return status;
}

}  // namespace

Action declare_attest(CLI::App& app, Arguments& arguments) {
  app.footer(
      "Power the machine off first, or check on it that the pod's processes have ended.\n"
      "The exit status is 0 if the controller accepts, 1 if it refuses, and 124 if it has not\n"
      "decided within --timeout.");
  const auto flags = std::make_shared<AttestFlags>();
  add_task_names(app, arguments, Names::One);
  app.add_option("--node", flags->node, "Every fenced attempt there, in any namespace")
      ->type_name("NODE");
  app.add_option("--member", flags->member,
                 "Only this member of a gang (default: every fenced one)")
      ->transform(number_from(0, api::kMaxNodes - 1));
  app.add_option_function<std::string>(
         "--pod-uid", [flags](const std::string& uid) { flags->pod = Uid(uid); },
         "Only this pod, as when a later task has taken the name")
      ->type_name("UID");
  app.add_option("--reason", flags->reason, "How you know; it goes into the evidence");
  app.add_flag("-y,--yes", flags->yes, "Does not ask for confirmation");
  add_duration(app, "--timeout", flags->timeout, "The wait for the verdict (default 30s)");
  add_namespace(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return attest_attempts(arguments, *flags); };
}

}  // namespace taskworker::cli
