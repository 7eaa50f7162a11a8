#pragma once

#include <vector>

#include "controller/admission.hpp"
#include "controller/context.hpp"
#include "controller/inventory_reconciler.hpp"
#include "controller/surroundings.hpp"
#include "controller/task_reconciler.hpp"
#include "controller/worker_reconciler.hpp"
#include "core/census.hpp"

namespace taskworker {

// One term of office: it rebuilds the ledger from the API server, then looks at whatever changes.
class Leader final : private Surroundings::Observer {
 public:
  Leader(kube::Loop& loop, Cluster& cluster, kube::Election& election, const Policy& policy,
         Meter& meter, Surroundings& surroundings);

  [[nodiscard]] bool active() const { return active_; }
  [[nodiscard]] Census census() const;

 private:
  template <class T>
  void watch(Handle (Cluster::*subscribe)(Feed<T>), Feed<T> feed, std::function<void()> then);
  void rebuild();

  void wake();
  void work();
  bool work_once();
  void look_at_attestation(const Uid& uid);

  void node_changed(const std::string& name) override;
  void room_changed() override;
  void claims_changed() override;
  void sharing_toggled() override;

  Records records_;
  Context context_;
  Admission admission_{context_};
  TaskReconciler tasks_{context_, admission_};
  WorkerReconciler workers_{context_, admission_};
  InventoryReconciler inventories_{context_, [this] { wake(); }};

  bool active_ = false;
  Handle wakeup_;
  std::vector<Handle> watches_;
};

}  // namespace taskworker
