// `run`, without the cluster: what it submits, and how it exits.
#pragma once

#include <vector>

#include "api/json.hpp"
#include "cli/command.hpp"
#include "core/task.hpp"

namespace taskworker::cli {

// As with `docker run`: no worker's exit code explains the failure.
inline constexpr int kNoExitCode = 125;

// The flags that describe a task, and the TaskWorker that they describe. Throws UsageError.
std::vector<Flag> task_flags();
api::Json manifest_from_flags(const Arguments& arguments);

// For a final status. It is 0 only for a task that succeeded.
int exit_status_of(const TaskStatus& status);

}  // namespace taskworker::cli
