#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/needs.hpp"
#include "core/task.hpp"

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
};

// A PersistentVolume.
struct Volume {
  std::string name;
  std::vector<SelectorTerm> reachable_from;  // Empty if every node can mount it.
};

// Which nodes can mount which claims.
struct Volumes {
  std::map<std::string, VolumeClaim> claims;  // By namespace/name.
  std::map<std::string, Volume> volumes;

  // Narrows `needs` to the nodes that reach the task's volumes, or says which claim is missing. An
  // unbound claim narrows nothing, since it may be waiting for its first pod.
  std::optional<Explanation> restrict(const Task& task, Needs& needs) const;

  // Null if the task has no staging, or the claim is missing.
  [[nodiscard]] const VolumeClaim* staging_claim(const Task& task) const;
};

}  // namespace taskworker
