#include "cli/views/outcome.hpp"

#include <fmt/core.h>

#include "cli/arguments.hpp"
#include "core/lifecycle/gang.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {

std::string describe_outcome(const Task& task) {
  const auto& [reason, message] = task.status.why;
  const std::string_view phase = name_of(task.status.phase);
  return fmt::format("taskworker/{} {}{}. {}", task.ref.name, phase,
                     reason == phase ? "" : " (" + reason + ")", message);
}

int exit_status_of(const TaskStatus& status) {
  if (status.phase == Phase::Succeeded) return kSuccess;
  const Attempt* failed = culprit(latest_gang(status));
  if (!failed) return kNoExitCode;
  // The kubelet makes a code up for a container that never started, and a task can also end
  // between attempts, for a reason that its last worker had no part in.
  const bool explains =
      failed->started_at && failed->exit && failed->failure->reason == status.why.reason;
  const int code = explains ? failed->exit->code : 0;
  return code > 0 && code <= 255 ? code : kNoExitCode;
}

}  // namespace taskworker::cli
