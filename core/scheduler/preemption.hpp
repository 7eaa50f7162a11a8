// Chooses whom to stop so that a waiting task fits. It changes nothing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/scheduler/placement.hpp"

namespace taskworker {

struct Preemptor {
  std::string ns;
  int priority = 0;
  SchedulingSpec needs;

  bool operator==(const Preemptor&) const = default;
};

struct PreemptionPlan {
  // One hold of each task to stop. With none, those that are leaving anyway make the room.
  std::vector<const Hold*> victims;
  std::vector<std::string> nodes;
  // If nothing is in the way but plain pods, which kube-scheduler will evict for these.
  std::vector<Grant> grants;
};

// What the plans of one pass have spoken for, so that no room and no victim counts twice.
struct PreemptionPass {
  void stop(const Uid& task, const std::string& ns, std::int64_t gpus);
  void keep(const Fleet& fleet, const Preemptor& preemptor, const PreemptionPlan& plan);

  Time ran_since;  // A victim has started by then.
  std::set<Uid> stopping;
  Nominations kept;
  std::map<std::string, std::int64_t> shifts;  // In the GPUs that each namespace will hold.
  std::optional<Time> next_start;              // Of one that was passed over as too young.
};

// Whether its priority or its share gives it the right to stop any pod at all. This is quick.
bool may_preempt(const Fleet& fleet, const Preemptor& preemptor, const PreemptionPass& pass);

// The cheapest victims with which it fits: by their highest priority, then their GPUs, their
// number, and the time that they have run. It visits every node.
std::optional<PreemptionPlan> plan_preemption(const Fleet& fleet, const Preemptor& preemptor,
                                              PreemptionPass& pass);

}  // namespace taskworker
