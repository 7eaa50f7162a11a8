#include "core/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/names.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

using Cause = Stop::Cause;

bool ordered_by_us(Cause cause) {
  return cause != Cause::Disrupted && cause != Cause::WorkerExited && cause != Cause::NodeRebooted;
}

const Container* failed_init_container(const Pod& pod) {
  const auto found = std::ranges::find_if(pod.containers, [](const Container& each) {
    return each.kind == Container::Kind::Init && each.state == Container::State::Terminated &&
           each.exit_code != 0;
  });
  return found == pod.containers.end() ? nullptr : &*found;
}

Explanation explain_exit(const Attempt& attempt, const Exit& exit) {
  if (exit.reason == "OOMKilled") {
    return {"OOMKilled",
            "The worker was killed at its memory limit. Ask for more memory in "
            "spec.resource_spec."};
  }
  if (exit.reason == "StartError") {
    return {"StartError", fmt::format("The worker's command could not be started. Check it, and "
                                      "see kubectl describe pod {}.",
                                      attempt.pod_name)};
  }
  return {"Error", fmt::format("The worker exited with code {}{}. See kubectl logs {}.", exit.code,
                               exit.signal == 9 ? " (SIGKILL, perhaps at its memory limit)" : "",
                               attempt.pod_name)};
}

}  // namespace

bool stopped_by(const Attempt& attempt, Cause cause) {
  return attempt.stop && attempt.stop->cause == cause;
}

bool any_stopped_by(Gang gang, Cause cause) {
  return std::ranges::any_of(gang,
                             [cause](const Attempt& each) { return stopped_by(each, cause); });
}

bool completed(const Attempt& attempt) {
  if (!attempt.exit || attempt.exit->code != 0) return false;
  if (!attempt.stop || !ordered_by_us(attempt.stop->cause)) return true;
  return attempt.finished_at && *attempt.finished_at < attempt.stop->at;
}

bool completed(Gang gang, const Work& work) {
  return std::ssize(gang) == work.needs.nodes &&
         std::ranges::all_of(gang, [](const Attempt& member) { return completed(member); });
}

bool withdrawn(Gang gang) {
  const auto never_bound = [](const Attempt& member) {
    return member.evidence && member.evidence->kind == Evidence::Kind::NeverBound;
  };
  return std::ranges::all_of(gang, never_bound) &&
         (any_stopped_by(gang, Cause::Unschedulable) || any_stopped_by(gang, Cause::Superseded));
}

int failures(const TaskStatus& status) {
  return static_cast<int>(std::ranges::count_if(
      gangs(status), [](Gang gang) { return settled(gang) && culprit(gang) && !withdrawn(gang); }));
}

Explanation explain_failure(const Attempt& attempt, const Worker& worker) {
  if (attempt.stop && attempt.stop->cause != Cause::WorkerExited) {
    return {std::string(name_of(attempt.stop->cause)), attempt.stop->message};
  }
  const auto& pod = worker.pod;
  if (pod && pod->rejection) return {pod->rejection->reason, excerpt(pod->rejection->message)};
  if (!attempt.report.error.empty()) return explain_unstaged(attempt.report, attempt.pod_name);
  if (attempt.exit) return explain_exit(attempt, *attempt.exit);
  if (const Container* init = pod ? failed_init_container(*pod) : nullptr) {
    return {"InitContainerFailed",
            fmt::format("Init container {0} exited with code {1}. See kubectl logs {2} -c {0}.",
                        init->name, init->exit_code, attempt.pod_name)};
  }
  return {"WorkerLost", "The worker is gone, and nothing reported how it ended."};
}

}  // namespace taskworker
