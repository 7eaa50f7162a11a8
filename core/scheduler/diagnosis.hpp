#pragma once

#include "core/capacity/fleet.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker {

// These messages leave out whatever changes from task to task, since every change is a write to
// each waiting TaskWorker.

// For a task that will fit once workers finish.
Explanation explain_busy(const SchedulingSpec& needs);

// For a task that will not: what stands in the way, with the numbers. It visits every node.
Wait explain_no_room(const Fleet& fleet, const SchedulingSpec& needs);

// For a task that its namespace's limit holds back: until its workers finish, if `attainable`.
Explanation explain_limit(const GpuShare& share, const SchedulingSpec& needs, bool attainable);

}  // namespace taskworker
