#pragma once

#include <map>
#include <string>

#include "controller/clients/cluster.hpp"
#include "core/lifecycle/task_state.hpp"
#include "core/model/index.hpp"
#include "core/model/signal.hpp"
#include "core/scheduler/owner_queues.hpp"
#include "kube/loop.hpp"

namespace taskworker {

// The loop's wall time, as the API stores it.
inline Time time_on(const kube::Loop& loop) {
  return std::chrono::floor<Seconds>(loop.wall_time());
}

struct WorkerRecord {
  WorkerState state;
  bool task_gone = false;
  bool refusal_signalled = false;
  WorkerStep confirmed = WorkerStep::None;  // We still led after this step became due.

  std::optional<kube::Instant> proven_at;  // When we first saw what settled it.

  // A record is kept until each watch has passed its object's removal. Forgotten sooner, it would
  // be brought back by late events as a worker that nothing is known of.
  bool pod_watched = false;
  bool tombstone_watched = false;
  Version tombstone_version = 0;

  // The keys that it is indexed under.
  Uid task;
  std::string node;
};

// What a leader knows of tasks, workers and attestations, from watches and from the replies to its
// own requests. Nothing here goes back to an older version, and every change is signalled.
// It decides nothing.
class TaskCache {
 public:
  explicit TaskCache(kube::Loop& loop) : loop_(loop) {}

  Feed<Task> task_feed();
  Feed<Pod> pod_feed();
  Feed<Tombstone> tombstone_feed();
  Feed<Attestation> attestation_feed();

  void see(Task task);
  WorkerRecord& see(Pod pod);
  void see_ahead_of_watch(Pod pod);
  void see(Tombstone tombstone);
  void see(Attestation attestation);

  void forget_worker(const Uid& uid);
  // Their pods are no longer kept for their logs.
  void give_up_pods(const std::vector<Uid>& uids);

  [[nodiscard]] const Task* find_task(const Uid& uid) const;

  std::map<Uid, TaskState> tasks;
  std::map<Uid, WorkerRecord> workers;
  std::map<Uid, Attestation> attestations;

  Index<Uid> workers_of_task;
  Index<std::string> workers_on_node;
  Index<Uid> attestations_of_worker;
  OwnerQueues owners;
  Index<OwnerLock, CreationOrder>
      failed_after_running;  // Staging tasks, whose state must not pass on.

  Signal<const Uid&> task_changed;
  Signal<const Uid&> task_removed;
  Signal<const Uid&> owner_advanced;  // The task before this one in its owner's queue has left.
  Signal<const Uid&> worker_changed;  // Its pod or its tombstone.
  Signal<const Uid&> worker_lost;     // One of those was removed.
  Signal<const Attestation&> attestation_changed;
  Signal<const Attestation&> attestation_removed;

 private:
  WorkerRecord& worker(const Ref& pod, const Assignment& assignment);
  void reindex(WorkerRecord& record);
  void leave_owners_queue(const Task& task);

  void remove_task(const Uid& uid);
  void remove_pod(const Uid& uid);
  void remove_tombstone(const Uid& pod);
  void remove_attestation(const Uid& uid);

  kube::Loop& loop_;
};

}  // namespace taskworker
