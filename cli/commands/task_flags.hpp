// The flags of `run` that describe a task.
#pragma once

#include "api/json.hpp"
#include "cli/options.hpp"

namespace taskworker::cli {

inline constexpr char kTaskFlags[] = "The task";  // Their group in the help.

// Each flag that is given sets its field in `spec`.
void add_task_flags(CLI::App& app, api::Json& spec);

// The TaskWorker with that spec, and the command line's name and program. Throws UsageError.
api::Json manifest_around(api::Json spec, const Arguments& arguments);

}  // namespace taskworker::cli
