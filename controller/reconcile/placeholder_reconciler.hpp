#pragma once

#include "controller/cache/task_cache.hpp"
#include "controller/reconcile/work_queue.hpp"
#include "core/admission/placeholders.hpp"
#include "kube/informer.hpp"

namespace taskworker {

// Creates and deletes one task's placeholders. Its queue goes by the task's UID.
class PlaceholderReconciler {
 public:
  struct Dependencies {
    WorkQueue& queue;
    const kube::Loop& loop;
    const TaskCache& cache;
    Placeholders& placeholders;
    PlaceholderClient& pods;
  };

  explicit PlaceholderReconciler(const Dependencies& dependencies);

  Feed<Placeholder> feed();
  void reconcile(const Uid& task);

 private:
  void create(const TaskState& state);
  void remove(const Uid& task, const Ref& pod);

  Dependencies uses_;
  kube::Informer<std::pair<Uid, Uid>, Placeholder> pods_;  // By task, and then by pod.
};

}  // namespace taskworker
