#pragma once

#include "core/model/task.hpp"

namespace taskworker {

// Derives the conditions from the rest of `status` and the receipt. One keeps its time unless its
// truth changes.
void update_conditions(TaskStatus& status, const Task& task, Time now);

}  // namespace taskworker
