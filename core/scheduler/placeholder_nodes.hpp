#pragma once

#include "core/capacity/fleet.hpp"
#include "core/model/placeholder.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker {

// Keeps a placeholder to the nodes where a grant could follow. `pod` is what kube-scheduler sees of
// the task, and `needs` has our own restrictions too. It names as few nodes as it can, because
// Karpenter provisions nothing for a pod that names any. It visits every node.
PlaceholderOptions confine_placeholder(const Fleet& fleet, const SchedulingSpec& pod,
                                       const SchedulingSpec& needs, bool question);

}  // namespace taskworker
