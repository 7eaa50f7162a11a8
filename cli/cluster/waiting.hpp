#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster/session.hpp"
#include "cli/output/shell.hpp"
#include "core/model/task.hpp"

namespace taskworker::cli {

// Waits until each task's condition is true or can no longer become so, and says which as it goes.
// Returns the tasks' last states, or nothing if `timeout` passed first.
std::optional<std::vector<Task>> await_condition(Session& session,
                                                 const std::vector<std::string>& names,
                                                 Condition::Type type,
                                                 std::optional<kube::Duration> timeout,
                                                 const Shell& shell);

bool holds(const TaskStatus& status, Condition::Type type);

}  // namespace taskworker::cli
