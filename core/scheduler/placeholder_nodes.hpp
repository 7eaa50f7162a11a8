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

// One that only shows demand would take each GPU that falls free, just ahead of the real pod. This
// keeps it to nodes that are yet to come, unless that would hide it from Karpenter.
void avoid_busy_nodes(const Fleet& fleet, const SchedulingSpec& pod, PlaceholderOptions& options);

}  // namespace taskworker
