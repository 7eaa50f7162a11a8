#pragma once

#include "core/task.hpp"

namespace taskworker {

// Derives the conditions from the rest of `status`. One keeps its time unless its truth changes.
void update_conditions(TaskStatus& status, const Work& work, Time now);

}  // namespace taskworker
