#pragma once

#include <string>
#include <vector>

#include "core/capacity/sharing.hpp"
#include "core/model/node_inventory.hpp"
#include "core/model/pod.hpp"
#include "core/model/task.hpp"

namespace taskworker::cli {

// What one user could read of a cluster. A kind that they may not read is empty.
struct Survey {
  std::vector<Task> tasks;
  std::vector<Pod> pods;  // With our finalizer.
  std::vector<Tombstone> tombstones;
  std::vector<NodeInventory> inventories;
  std::vector<GpuShare> shares;
  bool shares_hidden = false;  // So there may be some.
  std::string ns;              // The only one whose tasks it has, if not empty.
  Time at;

  // Whether use, and not age, may decide between namespaces.
  [[nodiscard]] bool may_be_shared() const { return shares_hidden || !shares.empty(); }
};

}  // namespace taskworker::cli
