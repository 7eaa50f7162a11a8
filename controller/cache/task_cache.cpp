#include "controller/cache/task_cache.hpp"

#include <set>

#include "core/lifecycle/outcome.hpp"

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

Feed<Task> TaskCache::task_feed() {
  return feed_into<Task>(
      tasks, [](const Task& task) { return task.ref.uid; },
      [](const TaskState& record) { return record.task.version; },
      [this](Task task) { see(std::move(task)); }, [this](const Uid& uid) { remove_task(uid); });
}

Feed<Pod> TaskCache::pod_feed() {
  const auto version_of = [](const WorkerRecord& record) {
    const Worker& known = record.state.worker;
    const bool expected = record.pod_watched || known.presence == Worker::Presence::Present;
    return expected && known.pod ? known.pod->version : 0;
  };
  return feed_into<Pod>(
      workers, [](const Pod& pod) { return pod.ref.uid; }, version_of,
      [this](Pod pod) { see(std::move(pod)).pod_watched = true; },
      [this](const Uid& uid) { remove_pod(uid); });
}

Feed<Tombstone> TaskCache::tombstone_feed() {
  return feed_into<Tombstone>(
      workers, [](const Tombstone& tombstone) { return tombstone.pod.uid; },
      [](const WorkerRecord& record) {
        return record.tombstone_watched ? record.tombstone_version : 0;
      },
      [this](Tombstone tombstone) { see(std::move(tombstone)); },
      [this](const Uid& uid) { remove_tombstone(uid); });
}

Feed<Attestation> TaskCache::attestation_feed() {
  return feed_into<Attestation>(
      attestations, [](const Attestation& attestation) { return attestation.uid; },
      [](const Attestation& attestation) { return attestation.version; },
      [this](Attestation attestation) { see(std::move(attestation)); },
      [this](const Uid& uid) { remove_attestation(uid); });
}

void TaskCache::see(Task task) {
  const auto [entry, added] = tasks.try_emplace(task.ref.uid);
  Task& known = entry->second.task;
  if (!added && task.version <= known.version) return;
  if (task.sequence == 0) task.sequence = added ? task.version : known.sequence;

  if (!added && (is_final(task.status.phase) || task.sequence != known.sequence ||
                 task.spec->owner != known.spec->owner)) {
    leave_owners_queue(known);
  }
  known = std::move(task);
  if (!is_final(known.status.phase)) {
    owners.enter(known);
  } else if (may_have_left_state(known)) {
    failed_after_running.insert(OwnerLock(known.ref, known.spec->owner), CreationOrder::of(known));
  }

  // A settled pod that lost its label is in no list, and may still have our finalizer.
  const bool inherited = added && (known.has_finalizer || !is_final(known.status.phase));
  for (Attempt& attempt : known.status.attempts) {
    if (attempt.evidence && !inherited && !workers.contains(attempt.pod_uid)) continue;
    WorkerRecord& record = worker({known.ref.ns, attempt.pod_name, attempt.pod_uid}, {});
    attempt.pod_uid = record.state.worker.ref.uid;  // To share its text.
    // The status outranks the pod's annotation, which a tenant can edit.
    record.state.worker.assignment.task = known.ref;
    record.state.worker.assignment.owner = known.spec->owner;
    record.state.worker.see_attempt(attempt);
    reindex(record);
  }
  task_changed(known.ref.uid);
}

WorkerRecord& TaskCache::see(Pod pod) {
  WorkerRecord& record = worker(pod.ref, *pod.assignment);
  pod.ref.uid = record.state.worker.ref.uid;  // To share its text.
  worker_changed(pod.ref.uid);
  record.state.worker.see_pod(std::move(pod), time_on(loop_));
  reindex(record);
  return record;
}

void TaskCache::see_ahead_of_watch(Pod pod) {
  if (workers.contains(pod.ref.uid)) return;
  const bool labelled = pod.labelled;
  see(std::move(pod)).pod_watched = labelled;
}

void TaskCache::see(Tombstone tombstone) {
  WorkerRecord& record = worker(tombstone.pod, tombstone.assignment);
  if (tombstone.version <= record.tombstone_version) return;
  worker_changed(tombstone.pod.uid);
  if (tombstone.last_boot) record.state.worker.last_boot = tombstone.last_boot;
  record.tombstone_watched = true;
  record.tombstone_version = tombstone.version;
  record.state.tombstone = std::make_shared<Tombstone>(std::move(tombstone));
  reindex(record);
}

void TaskCache::see(Attestation attestation) {
  Attestation& known = attestations[attestation.uid];
  if (attestation.version <= known.version) return;
  known = std::move(attestation);
  attestations_of_worker.insert(known.attempt, known.uid);
  attestation_changed(known);
}

void TaskCache::give_up_pods(const std::vector<Uid>& uids) {
  for (const Uid& uid : uids) {
    workers.at(uid).state.unwanted = true;
    worker_changed(uid);
  }
}

const Task* TaskCache::find_task(const Uid& uid) const {
  const TaskState* state = lookup(tasks, uid);
  return state ? &state->task : nullptr;
}

void TaskCache::forget_worker(const Uid& uid) {
  const auto removed = workers.extract(uid);
  workers_of_task.erase(removed.mapped().task, removed.key());
  workers_on_node.erase(removed.mapped().node, removed.key());
}

WorkerRecord& TaskCache::worker(const Ref& pod, const Assignment& assignment) {
  const auto [entry, added] = workers.try_emplace(pod.uid);
  if (added) entry->second.state.worker = {.ref = pod, .assignment = assignment};
  return entry->second;
}

void TaskCache::reindex(WorkerRecord& record) {
  const Worker& known = record.state.worker;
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

void TaskCache::leave_owners_queue(const Task& task) {
  failed_after_running.erase(OwnerLock(task.ref, task.spec->owner), CreationOrder::of(task));
  if (const auto behind = owners.leave(task)) owner_advanced(*behind);
}

void TaskCache::remove_task(const Uid& uid) {
  leave_owners_queue(tasks.at(uid).task);
  tasks.erase(uid);
  task_removed(uid);
}

void TaskCache::remove_pod(const Uid& uid) {
  WorkerRecord& record = workers.at(uid);
  record.pod_watched = false;
  record.state.worker.see_absence(Worker::Presence::Missing);
  worker_lost(uid);
}

void TaskCache::remove_tombstone(const Uid& pod) {
  WorkerRecord& record = workers.at(pod);
  record.tombstone_watched = false;
  record.state.tombstone.reset();
  worker_lost(pod);
}

void TaskCache::remove_attestation(const Uid& uid) {
  const auto removed = attestations.extract(uid);
  attestations_of_worker.erase(removed.mapped().attempt, removed.key());
  attestation_removed(removed.mapped());
}

}  // namespace taskworker
