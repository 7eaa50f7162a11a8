#pragma once

#include "controller/cache/task_cache.hpp"
#include "controller/reconcile/work_queue.hpp"

namespace taskworker {

// Accepts or refuses each Attestation, by the verdict on the worker that it names.
class AttestationReconciler {
 public:
  struct Dependencies {
    WorkQueue& queue;
    TaskCache& cache;
    Signal<const Uid&>& worker_judged;
    AttestationClient& attestations;
  };

  explicit AttestationReconciler(const Dependencies& dependencies);

  void reconcile(const Uid& uid);

 private:
  Dependencies uses_;
};

}  // namespace taskworker
