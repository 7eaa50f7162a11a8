// What a task's status says of the attempt that is under way.
#pragma once

#include <optional>

#include "core/lifecycle/gang.hpp"
#include "core/lifecycle/lifecycle.hpp"

namespace taskworker {

struct PhaseAndReason {
  Phase phase;
  Wait why;
};

// Whether `view.current` is exactly the pods that this leader made for the attempt.
bool all_ours(const TaskView& view);

// Records `view.current` as a new attempt, all in one write. Returns whether its grant is
// committed; if not, its pods are recorded only to be deleted and settled.
bool open_gang(const TaskView& view, TaskStatus& status, Time now);

// Brings each unsettled member up to date, and stops them all if one fails.
void follow_gang(const TaskView& view, TaskStatus& status, RequeueAt& requeue);

// The phase of an attempt that has not settled, or nullopt if a read is about to tell more.
std::optional<PhaseAndReason> under_way(const TaskView& view, const TaskStatus& status);

Allocation allocation_of(Gang gang);
void charge(TaskStatus& status, const Grant& grant, Time from, Time until);

}  // namespace taskworker
