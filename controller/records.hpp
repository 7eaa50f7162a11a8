#pragma once

#include <map>
#include <string>
#include <vector>

#include "controller/agenda.hpp"
#include "controller/cluster.hpp"
#include "core/custody.hpp"
#include "core/index.hpp"
#include "core/lifecycle.hpp"
#include "core/turns.hpp"

namespace taskworker {

struct TaskRecord {
  Task task;
  Launch launch;
  std::optional<Refusals> refusals;
  Time offer_due;                             // An offer that has no pod by then is taken back.
  std::optional<Seconds> dry_run_took;        // If one was answered since the last refusal.
  std::optional<kube::Instant> room_made_at;  // The proof that made room for its offer.
};

struct WorkerRecord {
  Custody custody;
  WorkerStep step = WorkerStep::None;
  bool task_gone = false;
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
// own requests. Nothing here goes back to an older version, and every change marks the objects
// that depend on it. It decides nothing.
class Records {
 public:
  Records(kube::Loop& loop, const std::function<void()>& wake);

  Feed<Task> task_feed();
  Feed<Pod> pod_feed();
  Feed<Tombstone> tombstone_feed();
  Feed<Attestation> attestation_feed();

  void see(Task task);
  WorkerRecord& see(Pod pod);
  void see_ahead_of_watch(Pod pod);
  void see(Tombstone tombstone);
  void see(Attestation attestation);

  void see_node_change(const std::string& name);
  void mark_workers_of(const Uid& task);
  void forget_worker(const Uid& uid);

  std::map<Uid, TaskRecord> tasks;
  std::map<Uid, WorkerRecord> workers;
  std::map<Uid, Attestation> attestations;

  Index<Uid> workers_of_task;
  Index<std::string> workers_on_node;
  Index<Uid> attestations_of_worker;
  Turns turns;
  Index<Turn, Seniority> failed_after_running;  // Staging tasks, whose state must not pass on.

  Agenda task_agenda;
  Agenda worker_agenda;
  Agenda attestation_agenda;

  // Tasks that were removed, until admission has let go of them.
  std::vector<Uid> departed;

 private:
  WorkerRecord& worker(const Ref& pod, const Assignment& assignment);
  void reindex(WorkerRecord& record);
  void leave_turn(const Task& task);

  void remove_task(const Uid& uid);
  void remove_pod(const Uid& uid);
  void remove_tombstone(const Uid& pod);
  void remove_attestation(const Uid& uid);

  kube::Loop& loop_;
  std::function<void()> wake_;
};

}  // namespace taskworker
