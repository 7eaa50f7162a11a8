#include "core/lifecycle/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

const Container* failed_init_container(const Pod& pod) {
  const auto found = std::ranges::find_if(pod.containers, [](const Container& each) {
    return each.kind == Container::Kind::Init && each.state == Container::State::Terminated &&
           each.exit_code != 0;
  });
  return found == pod.containers.end() ? nullptr : &*found;
}

Explanation explain_exit(const Attempt& attempt, const Exit& exit) {
  if (exit.reason == Reason::OOMKilled) {
    return {Reason::OOMKilled,
            "The worker was killed at its memory limit. Ask for more memory in "
            "spec.resource_spec."};
  }
  if (exit.reason == Reason::DevicesOverridden) {
    return {Reason::DevicesOverridden,
            "The worker was not started, because its envFrom sets NVIDIA_VISIBLE_DEVICES. Remove "
            "that key from the ConfigMap or Secret, and set num_of_gpus in resource_spec."};
  }
  if (exit.reason == Reason::StartError) {
    return {Reason::StartError,
            fmt::format("The worker's command could not be started. Check it, and "
                        "see kubectl describe pod {}.",
                        attempt.pod_name)};
  }
  return {Reason::Error,
          fmt::format("The worker exited with code {}{}. See kubectl logs {}.", exit.code,
                      exit.signal == 9 ? " (SIGKILL, perhaps at its memory limit)" : "",
                      attempt.pod_name)};
}

}  // namespace

bool stopped_by(const Attempt& attempt, Reason reason) {
  return attempt.stop && attempt.stop->reason == reason;
}

bool any_stopped_by(Gang gang, Reason reason) {
  return std::ranges::any_of(gang,
                             [reason](const Attempt& each) { return stopped_by(each, reason); });
}

bool completed(const Attempt& attempt) {
  if (!attempt.exit || attempt.exit->code != 0 || attempt.report.error == Reason::Interrupted)
    return false;
  if (!attempt.stop || stopped_by(attempt, Reason::WorkerExited)) return true;
  // Nothing says when the node began to shut down.
  if (stopped_by(attempt, Reason::NodeRebooted)) return false;
  return attempt.finished_at && *attempt.finished_at < attempt.stop->at;
}

bool completed(Gang gang, const TaskSpec& spec) {
  const auto is_certain = [](const Attempt& member) {
    if (member.evidence && !member.failure) return true;
    // Until the pod has ended, its kubelet may yet say that it stopped the worker.
    return completed(member) && (member.evidence || member.stop || member.report.result);
  };
  return std::ssize(gang) == spec.needs.nodes && std::ranges::all_of(gang, is_certain);
}

bool may_have_left_state(const Task& task) {
  const auto may_have_committed = [](const Attempt& attempt) {
    if (attempt.member != 0 || !attempt.evidence) return false;
    if (attempt.evidence->kind == Evidence::Kind::NeverBound) return false;
    if (!attempt.report.error.empty()) return attempt.report.error == Reason::AlreadyRan;
    // SIGKILL and a reboot can hit the runner after its commit. Any other code is the command's.
    return !attempt.exit || attempt.exit->code == 0 || attempt.exit->code == 137 ||
           attempt.exit->code == 255;
  };
  const TaskStatus& status = task.status;
  return task.spec->staging && !task.spec->owner.empty() && is_final(status.phase) &&
         status.phase != Phase::Succeeded &&
         std::ranges::any_of(status.attempts, may_have_committed);
}

bool withdrawn(Gang gang) {
  const auto refused = [](const Attempt& member) {
    return stopped_by(member, Reason::NodeRefused) || stopped_by(member, Reason::GPURefused);
  };
  const auto never_ran = [&](const Attempt& member) {
    return member.evidence && (member.evidence->kind == Evidence::Kind::NeverBound ||
                               (refused(member) && !member.started_at));
  };
  return std::ranges::all_of(gang, never_ran) &&
         (any_stopped_by(gang, Reason::Unschedulable) || any_stopped_by(gang, Reason::Superseded) ||
          std::ranges::any_of(gang, refused));
}

bool preempted(Gang gang) { return any_stopped_by(gang, Reason::Preempted); }

int failures(const TaskStatus& status) {
  return static_cast<int>(std::ranges::count_if(gangs(status), [](Gang gang) {
    return settled(gang) && culprit(gang) && !withdrawn(gang) && !preempted(gang);
  }));
}

Explanation explain_failure(const Attempt& attempt, const Worker& worker) {
  const auto& pod = worker.pod;
  // After a stop of ours, the kubelet's reason only repeats how we stopped the pod.
  const bool halted = attempt.stop && pod && pod->active_deadline == kHaltingDeadline;
  if (pod && pod->rejection && !halted &&
      (!attempt.stop || stopped_by(attempt, Reason::Disrupted) ||
       stopped_by(attempt, Reason::NodeRefused))) {
    return {pod->rejection->reason, excerpt(pod->rejection->message)};
  }
  if (attempt.stop && !stopped_by(attempt, Reason::WorkerExited)) {
    return {attempt.stop->reason, attempt.stop->message};
  }
  if (worker.report && !worker.report->gpu_fault.empty())
    return {Reason::GPUFailed, worker.report->gpu_fault};
  if (!attempt.report.error.empty()) return explain_unstaged(attempt.report, attempt.pod_name);
  if (attempt.exit) return explain_exit(attempt, *attempt.exit);
  if (const Container* init = pod ? failed_init_container(*pod) : nullptr) {
    if (init->reason == Reason::DevicesMissing) {
      return {Reason::DevicesMissing,
              fmt::format("The worker was not started, because the container runtime of node {} "
                          "ignores NVIDIA_VISIBLE_DEVICES. Set runtimeClassName: nvidia in the "
                          "template, or make that the node's default runtime.",
                          attempt.grant.node)};
    }
    return {Reason::InitContainerFailed,
            fmt::format("Init container {0} exited with code {1}. See kubectl logs {2} -c {0}.",
                        init->name, init->exit_code, attempt.pod_name)};
  }
  return {Reason::WorkerLost, "The worker is gone, and nothing reported how it ended."};
}

}  // namespace taskworker
