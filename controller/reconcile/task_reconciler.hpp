#pragma once

#include "controller/cache/cluster_cache.hpp"
#include "controller/cache/task_cache.hpp"
#include "controller/reconcile/work_queue.hpp"
#include "controller/telemetry/metrics_recorder.hpp"
#include "core/admission/admission.hpp"
#include "core/lifecycle/checked_runtimes.hpp"
#include "kube/election.hpp"

namespace taskworker {

// Gathers one task's view, asks the lifecycle for the next step, and makes that request.
class TaskReconciler {
 public:
  struct Dependencies {
    WorkQueue& queue;
    const kube::Loop& loop;
    const Policy& policy;
    kube::Election& election;
    TaskCache& cache;
    ClusterCache::Changes& cluster_changes;
    const Volumes& volumes;
    Signal<const Uid&>& worker_judged;
    Holds& holds;
    Admission& admission;
    Placeholders& placeholders;
    Preemptions& preemptions;
    TaskClient& tasks;
    PodCreator& pods;
    ClaimClient& claims;
    EventRecorder& events;
    MetricsRecorder& metrics;
  };

  explicit TaskReconciler(const Dependencies& dependencies);

  // Its workers must be up to date.
  void reconcile(const Uid& uid);

 private:
  void enqueue_unfinished(const std::function<bool(const Task&)>& concerns);
  [[nodiscard]] TaskView gather(TaskState& state, Time now) const;
  void check_offer(TaskState& state, RequeueAt& requeue);
  [[nodiscard]] PodOptions pod_options_for(const Task& task, const Assignment& offer) const;
  void perform(const TaskState& state, Decision decision);

  void add_finalizer(const Task& task, WorkQueue::Lane lane);
  void check_template(const Task& task);
  void create_pod(const Task& task, const Assignment& offer);
  void make_room_for(const TaskState& state);  // Under a quota that counts finished pods.
  void find_pod(const Task& task, PodSearch sought);
  void confirm_leadership(const Task& task, const std::set<Uid>& pods);
  void write_status(const Task& task, const TaskStatus& status);
  void discard_state(const Task& task);
  void remove_finalizer(const Task& task);
  void remove(const Task& task);

  // Makes a request, and passes its value and the task's state to `then` if it succeeds.
  template <class T, class Start, class Then>
  void request(const Task& task, WorkQueue::Lane lane, Start start, Then then);

  Dependencies uses_;
  CheckedRuntimes checked_runtimes_;
  const Fleet& fleet_ = uses_.holds.fleet();
};

}  // namespace taskworker
