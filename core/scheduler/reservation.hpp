#pragma once

#include <optional>

#include "core/capacity/fleet.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker {

// What a task with a reservation still needs once it has its template: whatever that adds, on the
// reserved node. Nullopt if the reserved GPUs are no longer there, or the rest cannot fit there.
std::optional<SchedulingSpec> needs_beyond(const Grant& reserved, SchedulingSpec needs,
                                           const Fleet& fleet);

// The reserved grant, together with the one for `needs_beyond`.
Grant extended(Grant reserved, const Grant& more);

}  // namespace taskworker
