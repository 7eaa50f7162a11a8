#include "controller/reconcile/worker_reconciler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "controller/telemetry/log.hpp"
#include "core/scheduler/fenced_nodes.hpp"
#include "core/settlement/attestations.hpp"

namespace taskworker {
namespace {

using Outcome = WorkQueue::Outcome;
using Presence = Worker::Presence;
using State = Verdict::State;

Version pod_version(const Worker& worker) { return worker.pod ? worker.pod->version : 0; }

// A pod that one leader cleans up can look vanished to another, whose fence only a person could
// end. So a former leader neither releases a pod nor writes a tombstone.
bool needs_leadership(WorkerStep step) {
  return step == WorkerStep::Release || step == WorkerStep::WriteTombstone;
}

}  // namespace

WorkerReconciler::WorkerReconciler(const Dependencies& dependencies) : uses_(dependencies) {
  TaskCache& cache = uses_.cache;
  cache.worker_changed.listen([this](const Uid& uid) { uses_.queue.enqueue_changed(uid); });
  cache.worker_lost.listen([this](const Uid& uid) {
    uses_.queue.forget(uid);  // The reply in flight would bring the object back.
    uses_.queue.enqueue(uid);
  });
  for (auto* signal : {&cache.task_changed, &cache.task_removed}) {
    signal->listen([this](const Uid& task) { enqueue_workers_of(task); });
  }
  for (auto* signal : {&cache.attestation_changed, &cache.attestation_removed}) {
    signal->listen([this](const Attestation& each) {
      if (uses_.cache.workers.contains(each.attempt)) uses_.queue.enqueue(each.attempt);
    });
  }
  uses_.cluster_changes.node.listen([this](const std::string& name) {
    for (const Uid& uid : uses_.cache.workers_on_node[name]) {
      WorkerState& state = uses_.cache.workers.at(uid).state;
      if (state.discharged) continue;
      state.worker.live_node.reset();
      uses_.queue.enqueue(uid);
    }
  });
  uses_.cluster_changes.report.listen([this](const std::string& node) {
    for (const WorkerReport& entry : fleet_.reports().at(node).workers) {
      const WorkerRecord* record = lookup(uses_.cache.workers, entry.pod);
      if (record && !record->state.discharged) uses_.queue.enqueue(entry.pod);
    }
  });
  // Pods may be on their way to the fenced node, or keeping off it.
  uses_.holds.fence_changed.listen([this](const Hold& hold) {
    for (const std::string& node : {hold.grant.node, std::string()}) {
      for (const Hold* other : fleet_.ledger().usage(node)) enqueue_workers_of(other->task.uid);
    }
  });
}

void WorkerReconciler::enqueue_workers_of(const Uid& task) {
  for (const Uid& uid : uses_.cache.workers_of_task[task]) uses_.queue.enqueue(uid);
}

void WorkerReconciler::reconcile(const Uid& uid) {
  WorkerRecord& record = uses_.cache.workers.at(uid);
  WorkerState& state = record.state;
  const Worker& worker = state.worker;
  const bool present = worker.presence == Presence::Present;
  const Node* node = fleet_.node(worker.node());

  RequeueAt requeue(time_on(uses_.loop));
  assess(record, node, requeue);
  if (worker.turned_away && !std::exchange(record.refusal_signalled, true))
    refused_on(worker.node());
  if (present && worker.pod->node.empty() && worker.troubled_since &&
      std::ranges::any_of(worker.pod->ephemeral_claims,
                          std::bind_front(&Volumes::on_its_way, &uses_.volumes))) {
    state.await_volume(requeue);
  }
  update_hold(record);
  state.outdated = present
                       ? reason_to_replace(*worker.pod, worker.assignment.grant, fleet_.ledger())
                       : std::nullopt;
  arrange_rendezvous(record);
  state.step = next_step(state, node, uses_.policy);
  judged(uid);

  const bool remains = present || record.pod_watched || record.tombstone_watched;
  if (state.discharged && state.step == WorkerStep::None && !remains) {
    uses_.queue.forget(uid);
    return uses_.cache.forget_worker(uid);
  }
  perform(record);
  uses_.queue.requeue(uid, requeue);
}

void WorkerReconciler::attach_attestation(Worker& worker) const {
  if (worker.attested()) return;
  worker.attestation.reset();
  for (const Uid& uid : uses_.cache.attestations_of_worker[worker.ref.uid]) {
    const Attestation& attestation = uses_.cache.attestations.at(uid);
    if (attestation.status.state == Attestation::State::Refused || worker.attested()) continue;
    worker.attestation = std::make_shared<Attestation>(attestation);
  }
}

void WorkerReconciler::assess(WorkerRecord& record, const Node* node, RequeueAt& requeue) const {
  WorkerState& state = record.state;
  const bool was_fenced_orphan =
      state.desired == DesiredState::Orphan && state.verdict.state == State::Uncertain;

  attach_attestation(state.worker);
  if (const NodeReport* report = lookup(fleet_.reports(), state.worker.node()))
    state.worker.see_report(*report);
  state.assess(uses_.cache.find_task(record.task), record.task_gone, node, uses_.policy, requeue);

  // An orphan has no status to say so.
  if (state.desired == DesiredState::Orphan && state.verdict.state == State::Uncertain &&
      !was_fenced_orphan) {
    const Ref& pod = state.worker.ref;
    log(Level::Warning, fmt::format("pod {}: fenced: {}", pod.path(), state.verdict.why.message));
    uses_.events.record({Event::Subject::Pod, pod, true, state.verdict.why});
  }
}

void WorkerReconciler::arrange_rendezvous(WorkerRecord& record) {
  auto& workers = uses_.cache.workers;
  const Task* task = uses_.cache.find_task(record.task);
  const Gang gang = task ? latest_gang(task->status) : Gang();
  if (gang.size() < 2) return;
  const WorkerRecord* first = lookup(workers, gang.front().pod_uid);
  const auto address = rendezvous_of(gang, first ? &first->state.worker : nullptr);
  for (const Attempt& member : gang.subspan(1)) {
    WorkerRecord* peer = lookup(workers, member.pod_uid);
    if (!address || !peer || peer->state.rendezvous) continue;
    peer->state.rendezvous = address;
    if (peer != &record) uses_.queue.enqueue(member.pod_uid);
  }
}

void WorkerReconciler::update_hold(WorkerRecord& record) {
  const WorkerState& state = record.state;
  if (!record.proven_at &&
      (state.verdict.evidence || state.worker.freed_at || state.verdict.awaits_only_live_node())) {
    record.proven_at = uses_.loop.now();
  }
  if ((state.discharged || state.freed) && record.proven_at &&
      fleet_.ledger().find(state.worker.ref.uid)) {
    uses_.handovers.vacated(record.node, *record.proven_at);
  }
  uses_.holds.update(state, uses_.cache.find_task(record.task));
}

template <class T, class Start, class Finish>
void WorkerReconciler::request(const Worker& worker, Start start, Finish finish) {
  uses_.queue.request<T>(worker.ref, WorkQueue::Lane::Urgent, start,
                         [this, ref = worker.ref, finish](kube::Result<T> result) {
                           WorkerRecord& record = uses_.cache.workers.at(ref.uid);
                           if (result.ok())
                             return finish(record, std::optional(std::move(result.value())));
                           if (result.error().not_found())
                             return finish(record, std::optional<T>());
                           return WorkQueue::outcome_of(result.error(), "pod " + ref.path());
                         });
}

template <class Start>
void WorkerReconciler::change_pod(const Worker& worker, Start start) {
  request<Pod>(
      worker, [&](auto reply) { return start(worker.pod.value(), std::move(reply)); },
      [this, before = pod_version(worker)](WorkerRecord& record, std::optional<Pod> pod) {
        if (!pod) {
          record.state.worker.see_absence(Presence::Missing);
          return Outcome::Progress;
        }
        // A webhook can undo the change, and asking again at once would never end.
        const bool changed = pod->version > before;
        uses_.cache.see(std::move(*pod));
        return changed ? Outcome::Progress : Outcome::Failure;
      });
}

void WorkerReconciler::perform(const WorkerRecord& record) {
  const Worker& worker = record.state.worker;
  if (needs_leadership(record.state.step) && record.confirmed != record.state.step) {
    return confirm_leadership(worker, record.state.step);
  }
  const auto remove = [&](DeleteMode mode) {
    change_pod(worker, [&](const Pod& pod, auto reply) {
      return uses_.pods.delete_pod(pod, mode, std::move(reply));
    });
  };
  switch (record.state.step) {
    case WorkerStep::None: return;
    case WorkerStep::ReadPod: return read_pod(worker);
    case WorkerStep::ReadNode: return read_node(worker);
    case WorkerStep::ReadTask: return read_task(worker);
    case WorkerStep::ReadEvents: return read_events(worker);
    case WorkerStep::AddFinalizer: return patch_pod(worker, patch::AddFinalizer{record.task});
    case WorkerStep::RecordMachine:
      return patch_pod(worker, patch::RecordAssignment{worker.assignment});
    case WorkerStep::CreateDeviceClaim: return create_device_claim(worker);
    case WorkerStep::DeleteDeviceClaim: return delete_device_claim(worker);
    case WorkerStep::LiftGate:
      return patch_pod(worker, patch::LiftGate{record.state.rendezvous.value_or("")});
    case WorkerStep::Halt: return patch_pod(worker, patch::Halt{});
    case WorkerStep::Delete: return remove(DeleteMode::Graceful);
    case WorkerStep::DeleteIfUnchanged: return remove(DeleteMode::IfUnchanged);
    case WorkerStep::ForceDelete: return remove(DeleteMode::Force);
    case WorkerStep::Release: return patch_pod(worker, patch::Release{});
    case WorkerStep::WriteTombstone: return write_tombstone(record.state);
    case WorkerStep::DeleteTombstone: return delete_tombstone(record.state);
    case WorkerStep::Attest: return attest(worker);
  }
}

void WorkerReconciler::patch_pod(const Worker& worker, const PodPatch& change) {
  change_pod(worker, [&](const Pod& pod, Reply<Pod> reply) {
    return uses_.pods.patch_pod(
        pod, change,
        [this, change, uid = pod.ref.uid, reply = std::move(reply)](kube::Result<Pod> result) {
          WorkerRecord& record = uses_.cache.workers.at(uid);
          if (result.ok()) {
            if (std::holds_alternative<patch::LiftGate>(change))
              uses_.handovers.gate_lifted(record.task);
          } else if (std::holds_alternative<patch::Halt>(change)) {
            // As by a webhook, or a quota for pods that have a deadline.
            record.state.halt_refused = result.error().forbidden() || result.error().invalid();
          }
          reply(std::move(result));
        });
  });
}

void WorkerReconciler::read_pod(const Worker& worker) {
  request<Pod>(
      worker, [&](auto reply) { return uses_.reader.read_pod(worker.ref, std::move(reply)); },
      [this, proven = worker.report && worker.report->proven](WorkerRecord& record,
                                                              std::optional<Pod> pod) {
        record.state.worker.read_since_proof = proven;
        if (pod) {
          uses_.cache.see(std::move(*pod));
        } else {
          record.state.worker.see_absence(Presence::Vanished);
        }
        return Outcome::Progress;
      });
}

void WorkerReconciler::read_node(const Worker& worker) {
  // An answer from before a node registered would otherwise stand until its next change.
  const auto moment = [this](const Worker& known) {
    const bool node_cached = fleet_.node(known.node()) != nullptr;
    return std::tuple(pod_version(known), known.presence, node_cached);
  };
  request<Node>(
      worker, [&](auto reply) { return uses_.reader.read_node(worker.node(), std::move(reply)); },
      [moment, began = moment(worker)](WorkerRecord& record, std::optional<Node> node) {
        Worker& known = record.state.worker;
        if (moment(known) == began) known.see_live_node(std::move(node));
        return Outcome::Progress;
      });
}

void WorkerReconciler::read_task(const Worker& worker) {
  const Ref& task = worker.assignment.task;
  request<Task>(
      worker, [&](auto reply) { return uses_.reader.read_task(task, std::move(reply)); },
      [uid = task.uid](WorkerRecord& record, const std::optional<Task>& found) {
        record.task_gone = !found && record.task == uid;
        return found ? Outcome::Stale : Outcome::Progress;
      });
}

void WorkerReconciler::read_events(const Worker& worker) {
  uses_.queue.request<PodEvent>(
      worker.ref, WorkQueue::Lane::Background,
      [&](auto reply) { return uses_.reader.read_last_event(worker.ref, std::move(reply)); },
      [this, uid = worker.ref.uid](const kube::Result<PodEvent>& result) {
        // Where Events may never be read, the time alone must decide.
        using enum PodEvent::Kind;
        uses_.cache.workers.at(uid).state.worker.see_event(
            result.ok()
                ? result.value()
                : PodEvent{result.error().forbidden() ? Complaint : Other, result.error().message},
            time_on(uses_.loop));
        return Outcome::Progress;
      });
}

void WorkerReconciler::confirm_leadership(const Worker& worker, WorkerStep step) {
  request<Done>(
      worker, [&](auto reply) { return uses_.election.confirm([reply] { reply(Done{}); }); },
      [step](WorkerRecord& record, std::optional<Done>) {
        record.confirmed = step;
        return Outcome::Progress;
      });
}

void WorkerReconciler::create_device_claim(const Worker& worker) {
  uses_.queue.request<Done>(
      worker.ref, WorkQueue::Lane::Urgent,
      [&](auto reply) {
        return uses_.claims.create_device_claim(worker.ref, worker.assignment, std::move(reply));
      },
      [this, pod = worker.ref, task = worker.assignment.task](const kube::Result<Done>& result) {
        if (result.ok() || result.error().conflict()) {
          uses_.cache.workers.at(pod.uid).state.device_claim = WorkerState::DeviceClaim::Created;
          return Outcome::Progress;
        }
        uses_.events.record(
            {Event::Subject::Task, task, true, {Reason::ClaimNotCreated, result.error().message}});
        return WorkQueue::outcome_of(result.error(), "pod " + pod.path());
      });
}

void WorkerReconciler::delete_device_claim(const Worker& worker) {
  request<Done>(
      worker,
      [&](auto reply) { return uses_.claims.delete_device_claim(worker.ref, std::move(reply)); },
      [](WorkerRecord& record, std::optional<Done>) {
        record.state.device_claim = WorkerState::DeviceClaim::Deleted;
        return Outcome::Progress;
      });
}

void WorkerReconciler::write_tombstone(const WorkerState& state) {
  const Worker& worker = state.worker;
  const Tombstone tombstone{state.tombstone ? state.tombstone->version : 0, worker.ref,
                            worker.assignment, worker.last_boot};
  request<Tombstone>(
      worker,
      [&](auto reply) { return uses_.tombstones.write_tombstone(tombstone, std::move(reply)); },
      [this](WorkerRecord&, std::optional<Tombstone> written) {
        if (!written) return Outcome::Stale;
        uses_.cache.see(std::move(*written));
        return Outcome::Progress;
      });
}

void WorkerReconciler::delete_tombstone(const WorkerState& state) {
  request<Done>(
      state.worker,
      [&](auto reply) {
        return uses_.tombstones.delete_tombstone(*state.tombstone, std::move(reply));
      },
      [](WorkerRecord& record, std::optional<Done>) {
        record.state.tombstone.reset();
        return Outcome::Progress;
      });
}

void WorkerReconciler::attest(const Worker& worker) {
  const auto& node = worker.live_node->node;
  // The time is in the name because an earlier one may have been refused, for good.
  const Attestation attestation{
      .name = fmt::format("policy-{}-{}", worker.ref.uid.str(),
                          time_on(uses_.loop).time_since_epoch().count()),
      .attempt = worker.ref.uid,
      .reason = policy_reason(uses_.policy, worker, node ? &*node : nullptr).value()};
  request<Attestation>(
      worker,
      [&](auto reply) {
        return uses_.attestations.create_attestation(attestation, std::move(reply));
      },
      [this](WorkerRecord&, std::optional<Attestation> created) {
        if (!created) return Outcome::Failure;
        uses_.cache.see(std::move(*created));
        return Outcome::Progress;
      });
}

}  // namespace taskworker
