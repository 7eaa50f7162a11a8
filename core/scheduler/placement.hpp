#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/capacity/fleet.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker {

// What is kept on each node for a task further up the queue. Later tasks may use the rest.
using Nominations = std::map<const Host*, Portion>;

// Why a node can never take a task, as things stand.
enum class Misfit {
  None,
  Selector,
  Topology,
  Constraints,
  InvalidInventory,
  UnhealthyGpus,
  Gpus,
  GpuMemory,
  Cpus,
  Memory,
  OtherResource,
  NotReady,
  Cordoned,
  Tainted
};

// The first of these that applies. Those from NotReady on tend to pass.
Misfit misfit(const Host& host, const SchedulingSpec& needs);

// The first selector that rules the node out, or null.
const NodeSelector* unmatched_selector(const Node& node, const SchedulingSpec& needs);

// The first taint that rules the node out, or null.
const Taint* untolerated_taint(const Node& node, const SchedulingSpec& needs);

// Whether this part of the node is enough for one pod, whatever else may rule it out.
bool has_room(const Host& host, const Portion& portion, const SchedulingSpec& needs);
Grant grant_on(const Host& host, const Portion& room, const SchedulingSpec& needs);  // Out of it.
bool has_room_now(const Host& host, const SchedulingSpec& needs);

// Grants the smallest GPUs that will do, on the fullest nodes that have room now, in the order of
// their ranks: one for each of the task's nodes, or none at all. It takes nothing.
std::vector<Grant> place(const Fleet& fleet, const SchedulingSpec& needs,
                         const Nominations& nominations);

// Whether finishing workers alone will make room. If so, the nodes that are being cleared for it,
// or else the emptiest that are not yet spoken for, are nominated, so that a stream of small tasks
// cannot starve this one.
bool await_room(const Fleet& fleet, const SchedulingSpec& needs, Nominations& nominations);

}  // namespace taskworker
