// What `run` submits.
#pragma once

#include <vector>

#include "api/json.hpp"
#include "cli/command.hpp"

namespace taskworker::cli {

// The flags that describe a task, and the TaskWorker that they describe. Throws UsageError.
std::vector<Flag> task_flags();
api::Json manifest_from_flags(const Arguments& arguments);

}  // namespace taskworker::cli
