#include "controller/records.hpp"

#include <set>

#include "core/outcome.hpp"

namespace taskworker {
namespace {

// A feed over `cache`. `version_of` gives the version of a record's object, or 0 if it has none.
template <class T, class Cache, class UidOf, class VersionOf, class See, class Remove>
Feed<T> feed_into(const Cache& cache, UidOf uid_of, VersionOf version_of, See see, Remove remove) {
  const auto listed = [=, &cache](std::vector<T> objects, Version list_version) {
    std::set<Uid> gone;
    for (const auto& [uid, record] : cache) {
      // A reply may have brought an object that is newer than the list.
      const Version version = version_of(record);
      if (version != 0 && version <= list_version) gone.insert(gone.end(), uid);
    }
    for (T& object : objects) {
      gone.erase(uid_of(object));
      see(std::move(object));
    }
    for (const Uid& uid : gone) remove(uid);
  };
  const auto removed = [=](T object) {
    const Uid uid = uid_of(object);
    see(std::move(object));
    remove(uid);
  };
  return {listed, see, removed};
}

}  // namespace

Records::Records(kube::Loop& loop, const std::function<void()>& wake)
    : task_agenda(loop, wake),
      worker_agenda(loop, wake),
      attestation_agenda(loop, wake),
      loop_(loop),
      wake_(wake) {}

Feed<Task> Records::task_feed() {
  return feed_into<Task>(
      tasks, [](const Task& task) { return task.ref.uid; },
      [](const TaskRecord& record) { return record.task.version; },
      [this](Task task) { see(std::move(task)); }, [this](const Uid& uid) { remove_task(uid); });
}

Feed<Pod> Records::pod_feed() {
  const auto version_of = [](const WorkerRecord& record) {
    const Worker& known = record.custody.worker;
    const bool expected = record.pod_watched || known.presence == Worker::Presence::Present;
    return expected && known.pod ? known.pod->version : 0;
  };
  return feed_into<Pod>(
      workers, [](const Pod& pod) { return pod.ref.uid; }, version_of,
      [this](Pod pod) { see(std::move(pod)).pod_watched = true; },
      [this](const Uid& uid) { remove_pod(uid); });
}

Feed<Tombstone> Records::tombstone_feed() {
  return feed_into<Tombstone>(
      workers, [](const Tombstone& tombstone) { return tombstone.pod.uid; },
      [](const WorkerRecord& record) {
        return record.tombstone_watched ? record.tombstone_version : 0;
      },
      [this](Tombstone tombstone) { see(std::move(tombstone)); },
      [this](const Uid& uid) { remove_tombstone(uid); });
}

Feed<Attestation> Records::attestation_feed() {
  return feed_into<Attestation>(
      attestations, [](const Attestation& attestation) { return attestation.uid; },
      [](const Attestation& attestation) { return attestation.version; },
      [this](Attestation attestation) { see(std::move(attestation)); },
      [this](const Uid& uid) { remove_attestation(uid); });
}

void Records::see(Task task) {
  const auto [entry, added] = tasks.try_emplace(task.ref.uid);
  Task& known = entry->second.task;
  if (!added && task.version <= known.version) return;
  if (task.sequence == 0) task.sequence = added ? task.version : known.sequence;

  if (!added && (is_final(task.status.phase) || task.sequence != known.sequence ||
                 task.work->owner != known.work->owner)) {
    leave_turn(known);
  }
  known = std::move(task);
  if (!is_final(known.status.phase)) {
    turns.enter(known);
  } else if (may_have_left_state(known)) {
    failed_after_running.insert(Turn(known.ref, known.work->owner), Seniority::of(known));
  }

  // A settled pod that lost its label is in no list, and may still have our finalizer.
  const bool inherited = added && (known.guarded || !is_final(known.status.phase));
  for (const Attempt& attempt : known.status.attempts) {
    if (attempt.evidence && !inherited && !workers.contains(attempt.pod_uid)) continue;
    WorkerRecord& record = worker({known.ref.ns, attempt.pod_name, attempt.pod_uid}, {});
    // The status outranks the pod's annotation, which a tenant can edit.
    record.custody.worker.assignment.task = known.ref;
    record.custody.worker.assignment.owner = known.work->owner;
    record.custody.worker.see_attempt(attempt);
    reindex(record);
  }
  mark_workers_of(known.ref.uid);
  task_agenda.mark_news(known.ref.uid);
}

WorkerRecord& Records::see(Pod pod) {
  WorkerRecord& record = worker(pod.ref, pod.assignment);
  worker_agenda.mark_news(pod.ref.uid);
  record.custody.worker.see_pod(std::move(pod), time_on(loop_));
  reindex(record);
  return record;
}

void Records::see_ahead_of_watch(Pod pod) {
  if (workers.contains(pod.ref.uid)) return;
  const bool labelled = pod.labelled;
  see(std::move(pod)).pod_watched = labelled;
}

void Records::see(Tombstone tombstone) {
  WorkerRecord& record = worker(tombstone.pod, tombstone.assignment);
  if (tombstone.version <= record.tombstone_version) return;
  worker_agenda.mark_news(tombstone.pod.uid);
  if (tombstone.last_boot) record.custody.worker.last_boot = tombstone.last_boot;
  record.tombstone_watched = true;
  record.tombstone_version = tombstone.version;
  record.custody.tombstone = std::make_shared<Tombstone>(std::move(tombstone));
  reindex(record);
}

void Records::see(Attestation attestation) {
  Attestation& known = attestations[attestation.uid];
  if (attestation.version <= known.version) return;
  known = std::move(attestation);
  attestations_of_worker.insert(known.attempt, known.uid);
  attestation_agenda.mark_news(known.uid);
  if (workers.contains(known.attempt)) worker_agenda.mark(known.attempt);
}

void Records::see_node_change(const std::string& name) {
  for (const Uid& uid : workers_on_node[name]) {
    WorkerRecord& record = workers.at(uid);
    if (record.custody.discharged) continue;
    record.custody.worker.reading.reset();
    worker_agenda.mark(uid);
  }
}

void Records::forget_worker(const Uid& uid) {
  const auto removed = workers.extract(uid);
  workers_of_task.erase(removed.mapped().task, removed.key());
  workers_on_node.erase(removed.mapped().node, removed.key());
  worker_agenda.forget(removed.key());
}

WorkerRecord& Records::worker(const Ref& pod, const Assignment& assignment) {
  const auto [entry, added] = workers.try_emplace(pod.uid);
  if (added) entry->second.custody.worker = {.ref = pod, .assignment = assignment};
  return entry->second;
}

void Records::reindex(WorkerRecord& record) {
  const Worker& known = record.custody.worker;
  const Uid& uid = known.ref.uid;
  if (record.task != known.assignment.task.uid) {
    workers_of_task.erase(std::exchange(record.task, known.assignment.task.uid), uid);
    workers_of_task.insert(record.task, uid);
    record.task_gone = false;
  }
  if (record.node != known.node()) {
    workers_on_node.erase(std::exchange(record.node, known.node()), uid);
    workers_on_node.insert(record.node, uid);
  }
}

void Records::leave_turn(const Task& task) {
  failed_after_running.erase(Turn(task.ref, task.work->owner), Seniority::of(task));
  if (const auto behind = turns.leave(task)) task_agenda.mark(*behind);
}

void Records::mark_workers_of(const Uid& task) {
  for (const Uid& uid : workers_of_task[task]) worker_agenda.mark(uid);
}

void Records::remove_task(const Uid& uid) {
  leave_turn(tasks.at(uid).task);
  tasks.erase(uid);
  task_agenda.forget(uid);
  mark_workers_of(uid);
  departed.push_back(uid);
  wake_();
}

// Each removal also drops the reply in flight, which would bring the object back.
void Records::remove_pod(const Uid& uid) {
  WorkerRecord& record = workers.at(uid);
  record.pod_watched = false;
  record.custody.worker.see_absence(Worker::Presence::Missing);
  worker_agenda.forget(uid);
  worker_agenda.mark(uid);
}

void Records::remove_tombstone(const Uid& pod) {
  WorkerRecord& record = workers.at(pod);
  record.tombstone_watched = false;
  record.custody.tombstone.reset();
  worker_agenda.forget(pod);
  worker_agenda.mark(pod);
}

void Records::remove_attestation(const Uid& uid) {
  const auto removed = attestations.extract(uid);
  const Uid& attempt = removed.mapped().attempt;
  attestations_of_worker.erase(attempt, uid);
  attestation_agenda.forget(uid);
  if (workers.contains(attempt)) worker_agenda.mark(attempt);
}

}  // namespace taskworker
