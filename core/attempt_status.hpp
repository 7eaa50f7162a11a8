// What a task's status says of the attempt that is under way.
#pragma once

#include <optional>

#include "core/gang.hpp"
#include "core/lifecycle.hpp"

namespace taskworker {

struct Standing {
  Phase phase;
  Explanation why;
};

// Whether `situation.current` is exactly the pods that this leader made for the attempt.
bool all_ours(const Situation& situation);

// Records `situation.current` as a new attempt, all in one write. Returns whether its grant is
// committed; if not, its pods are recorded only to be deleted and settled.
bool open_gang(const Situation& situation, TaskStatus& status, Time now);

// Brings each unsettled member up to date, and stops them all if one fails.
void follow_gang(const Situation& situation, TaskStatus& status, Alarm& alarm);

// The phase of an attempt that has not settled, or nullopt if a read is about to tell more.
std::optional<Standing> under_way(const Situation& situation, const TaskStatus& status);

Allocation allocation_of(Gang gang);
void charge(TaskStatus& status, const Grant& grant, Time from, Time until);

}  // namespace taskworker
