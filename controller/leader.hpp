#pragma once

#include <vector>

#include "controller/reconcile/attestation_reconciler.hpp"
#include "controller/reconcile/inventory_reconciler.hpp"
#include "controller/reconcile/placeholder_reconciler.hpp"
#include "controller/reconcile/task_reconciler.hpp"
#include "controller/reconcile/worker_reconciler.hpp"
#include "controller/telemetry/gauges.hpp"

namespace taskworker {

// One term of office. It wires the caches to the reconcilers, rebuilds the ledger from the API
// server, and then works off their queues.
class Leader {
 public:
  Leader(kube::Loop& loop, Cluster& cluster, kube::Election& election, const Policy& policy,
         MetricsRecorder& metrics, ClusterCache& cluster_cache);
  ~Leader();

  [[nodiscard]] bool active() const { return active_; }
  [[nodiscard]] Gauges gauges() const;

 private:
  template <class T>
  void watch(const Source<T>& source, Feed<T> feed, std::function<void()> then);
  void rebuild();

  void wake();
  bool work_once();

  kube::Loop& loop_;
  ClusterCache& cluster_cache_;
  Sources sources_;
  TaskCache cache_{loop_};
  Holds holds_{cluster_cache_.fleet, [this] { return loop_.wall_time(); }};
  Placeholders placeholders_{cluster_cache_.fleet, cache_.tasks};
  Preemptions preemptions_;
  Admission admission_;
  HandoverTimer handovers_;

  WorkQueue worker_queue_{loop_, [this] { wake(); }};
  WorkQueue task_queue_{loop_, [this] { wake(); }};
  WorkQueue placeholder_queue_{loop_, [this] { wake(); }};
  WorkQueue attestation_queue_{loop_, [this] { wake(); }};
  WorkQueue inventory_queue_{loop_, [this] { wake(); }};
  WorkerReconciler workers_;
  TaskReconciler tasks_;
  PlaceholderReconciler placeholder_pods_;
  AttestationReconciler attestations_;
  InventoryReconciler inventories_;

  bool active_ = false;
  Handle wakeup_;
  Handle next_victim_;
  std::vector<Handle> watches_;
};

}  // namespace taskworker
