// The pods of one attempt, as its status records them. A task with one node has gangs of one.
#pragma once

#include <span>
#include <vector>

#include "core/model/task.hpp"

namespace taskworker {

// The entries of `status.attempts` that share a number, in the order of their members. One that was
// never committed may lack some.
using Gang = std::span<const Attempt>;

std::vector<Gang> gangs(const TaskStatus& status);  // Oldest first.
Gang latest_gang(const TaskStatus& status);         // Empty if there is none.
std::span<Attempt> latest_gang_to_edit(TaskStatus& status);

bool settled(Gang gang);
Time settled_at(Gang gang);

// The failure that brought the others about, or null. Only for a gang that has settled.
const Attempt* culprit(Gang gang);

// Whether a member still runs or starts, and nothing has stopped any.
bool undisturbed(Gang gang);

// Once one member is bound to fail, orders the rest to stop.
void stop_together(std::span<Attempt> gang, Time now);

// As in "Member 2: ...", if there are several.
Explanation attributed(Explanation why, const Attempt& member, Gang gang);

}  // namespace taskworker
