#pragma once

#include <set>
#include <string>

#include "controller/clients/cluster.hpp"
#include "controller/reconcile/work_queue.hpp"
#include "core/capacity/fleet.hpp"

namespace taskworker {

// Keeps a NodeInventory for each node. Nothing waits for its status, so changes are written in
// batches, and a GPU that is handed over within one batch costs no write at all.
class InventoryReconciler {
 public:
  struct Dependencies {
    WorkQueue& queue;  // By node name, as there may be no object yet.
    kube::Loop& loop;
    Fleet& fleet;
    InventoryClient& inventories;
  };

  explicit InventoryReconciler(const Dependencies& dependencies) : uses_(dependencies) {}

  // Takes note of the fleet's changes, and reconciles one inventory if any is due.
  bool work_once();

 private:
  void start_batch();
  void make_due(const std::string& name);
  void reconcile(const std::string& name);

  Dependencies uses_;
  std::set<std::string> batch_;
  Handle batch_timer_;
  int written_ = 0;  // Since the last batch began.
  std::set<std::string> due_;
};

}  // namespace taskworker
