#pragma once

#include <set>
#include <string>

#include "controller/context.hpp"

namespace taskworker {

// Keeps a NodeInventory for each node. Nothing waits for its status, so changes are written in
// batches, and a GPU that is handed over within one batch costs no write at all.
class InventoryReconciler {
 public:
  InventoryReconciler(const Context& context, std::function<void()> wake)
      : context_(context), agenda_(context.loop, std::move(wake)) {}

  // Takes note of the fleet's changes, and looks at one inventory if any is due.
  bool work_once();

 private:
  void start_batch();
  void make_due(const std::string& name);
  void look_at(const std::string& name);

  const Context& context_;
  Agenda agenda_;  // By node name, as there may be no object yet.
  std::set<std::string> batch_;
  Handle batch_timer_;
  int written_ = 0;  // Since the last batch began.
  std::set<std::string> due_;
};

}  // namespace taskworker
