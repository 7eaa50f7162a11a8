#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/capacity/fleet.hpp"
#include "core/model/creation_order.hpp"
#include "core/model/scheduling_spec.hpp"
#include "core/model/task.hpp"

namespace taskworker {

// A task whose state may lie committed on a staging volume, though it did not succeed.
struct DiscardedState {
  std::string owner;
  Uid task;

  bool operator==(const DiscardedState&) const = default;
};

// A PersistentVolumeClaim.
struct VolumeClaim {
  std::string ns;
  std::string name;
  std::string volume;  // Empty until bound.
  Version version = 0;
  // Oldest first. It is kept here because the task can be deleted before its owner's next starts.
  std::vector<DiscardedState> discarded;
  bool provisioning = false;  // It is unbound, and a volume is being made for it.
  std::string selected_node;  // That kube-scheduler has had that volume made for.
};

// A PersistentVolume.
struct Volume {
  std::string name;
  std::vector<SelectorTerm> reachable_from;  // Empty if every node can mount it.
  bool one_node_at_a_time = false;           // It is ReadWriteOnce, and a cluster enforces that.
};

// Which nodes can mount which claims.
struct Volumes {
  std::map<std::string, VolumeClaim> claims;  // By namespace/name.
  std::map<std::string, Volume> volumes;

  // Narrows `needs` to the nodes that reach the task's volumes, or says which claim is missing. An
  // unbound claim narrows nothing, since it may be waiting for its first pod.
  std::optional<Explanation> restrict(const Task& task, const Fleet& fleet,
                                      SchedulingSpec& needs) const;

  // These two take a claim as namespace/name.
  [[nodiscard]] bool one_node_at_a_time(const std::string& claim) const;
  [[nodiscard]] bool on_its_way(const std::string& claim) const;  // It, or its volume.

  // Null if the task has no staging, or the claim is missing.
  [[nodiscard]] const VolumeClaim* staging_claim(const Task& task) const;

  // The latest tasks whose state `task` must not start from: its owner's `failed` ones that still
  // exist, and those that the claim remembers.
  [[nodiscard]] std::vector<Uid> discarded_states(const Task& task,
                                                  const std::set<CreationOrder>& failed) const;
};

}  // namespace taskworker
