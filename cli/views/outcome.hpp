// How a task ended, for a person and for a script.
#pragma once

#include <string>

#include "core/model/task.hpp"

namespace taskworker::cli {

// As with `docker run`: no worker's exit code explains the failure.
inline constexpr int kNoExitCode = 125;

// "taskworker/train Failed (Error). The worker exited with code 3."
std::string describe_outcome(const Task& task);

// For a final status. It is 0 only for a task that succeeded.
int exit_status_of(const TaskStatus& status);

}  // namespace taskworker::cli
