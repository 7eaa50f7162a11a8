#include "controller/worker_reconciler.hpp"

#include <fmt/core.h>

#include "controller/log.hpp"
#include "core/outcome.hpp"
#include "core/precautions.hpp"
#include "core/review.hpp"

namespace taskworker {
namespace {

using Outcome = Agenda::Outcome;
using Presence = Worker::Presence;
using State = Verdict::State;

Version pod_version(const Worker& worker) { return worker.pod ? worker.pod->version : 0; }

// A pod that one leader cleans up can look vanished to another, whose fence only a person could
// end. So a former leader neither releases a pod nor writes a tombstone.
bool needs_leadership(WorkerStep step) {
  return step == WorkerStep::Release || step == WorkerStep::WriteTombstone;
}

}  // namespace

void WorkerReconciler::look_at(const Uid& uid) {
  Records& records = context_.records;
  WorkerRecord& record = records.workers.at(uid);
  Custody& custody = record.custody;
  const Node* node = context_.fleet.node(custody.worker.node());

  Alarm alarm(time_on(context_.loop));
  assess(record, node, alarm);
  if (!record.proven_at && (custody.verdict.evidence || custody.verdict.awaits_only_reading())) {
    record.proven_at = context_.loop.now();
  }
  update_hold(record);
  custody.outdated = reason_to_replace(custody.worker, context_.fleet.ledger());
  arrange_rendezvous(record);
  record.step = next_step(custody, node, context_.policy);

  if (records.tasks.contains(record.task)) records.task_agenda.mark(record.task);
  for (const Uid& attestation : records.attestations_of_worker[uid]) {
    records.attestation_agenda.mark(attestation);
  }
  const bool remains = custody.worker.presence == Presence::Present || record.pod_watched ||
                       record.tombstone_watched;
  if (custody.discharged && record.step == WorkerStep::None && !remains) {
    return records.forget_worker(uid);
  }
  perform(record);
  records.worker_agenda.set_alarm(uid, alarm);
}

void WorkerReconciler::attach_attestation(Worker& worker) const {
  if (worker.attested()) return;
  worker.attestation.reset();
  for (const Uid& uid : context_.records.attestations_of_worker[worker.ref.uid]) {
    const Attestation& attestation = context_.records.attestations.at(uid);
    if (attestation.status.state == Attestation::State::Refused || worker.attested()) continue;
    worker.attestation = std::make_shared<Attestation>(attestation);
  }
}

void WorkerReconciler::assess(WorkerRecord& record, const Node* node, Alarm& alarm) const {
  Custody& custody = record.custody;
  const TaskRecord* owner = lookup(context_.records.tasks, record.task);
  const bool was_fenced_stray =
      custody.claim == Claim::Stray && custody.verdict.state == State::Uncertain;

  attach_attestation(custody.worker);
  custody.assess(owner ? &owner->task : nullptr, record.task_gone, node, context_.policy, alarm);

  // A stray has no status to say so.
  if (custody.claim == Claim::Stray && custody.verdict.state == State::Uncertain &&
      !was_fenced_stray) {
    const Ref& pod = custody.worker.ref;
    log(Level::Warning, fmt::format("pod {}: fenced: {}", pod.path(), custody.verdict.why.message));
    context_.cluster.record({Event::Subject::Pod, pod, true, custody.verdict.why});
  }
}

// Member 0 of a gang starts first, and the others follow once it has an address to give them.
void WorkerReconciler::arrange_rendezvous(WorkerRecord& record) {
  Records& records = context_.records;
  const TaskRecord* owner = lookup(records.tasks, record.task);
  const Gang gang = owner ? latest_gang(owner->task.status) : Gang();
  if (gang.size() < 2) return;
  const Attempt& first = gang.front();
  const WorkerRecord* host = lookup(records.workers, first.pod_uid);
  const bool addressed =
      host && host->custody.worker.pod && !host->custody.worker.pod->address.empty();
  // One that has already finished may have no address any more, and nobody needs it.
  if (!addressed && !completed(first)) return;
  for (const Attempt& member : gang.subspan(1)) {
    WorkerRecord* peer = lookup(records.workers, member.pod_uid);
    if (!peer || peer->custody.rendezvous) continue;
    peer->custody.rendezvous = addressed ? host->custody.worker.pod->address : "";
    if (peer != &record) records.worker_agenda.mark(member.pod_uid);
  }
}

void WorkerReconciler::update_hold(const WorkerRecord& record) {
  const Custody& custody = record.custody;
  const Worker& worker = custody.worker;
  if (custody.discharged) return admission_.discharge(record);
  const Assignment& assignment = worker.assignment;
  const State state = custody.verdict.state;
  const TaskRecord* task = lookup(context_.records.tasks, record.task);
  admission_.set_hold(
      worker.ref.uid,
      Hold{.task = assignment.task,
           .turn = Turn(assignment.task, assignment.owner),
           .grant = assignment.grant,
           .fenced = state == State::Uncertain || state == State::Unchecked,
           .counted = custody.verdict.counted,
           .lasting = task && task->task.work->lasting && custody.claim == Claim::Run});
}

template <class T, class Start, class Finish>
void WorkerReconciler::request(const Worker& worker, Start start, Finish finish) {
  context_.records.worker_agenda.request<T>(
      worker.ref, Agenda::Lane::Urgent, start,
      [this, ref = worker.ref, finish](kube::Result<T> result) {
        WorkerRecord& record = context_.records.workers.at(ref.uid);
        if (result.ok()) return finish(record, std::optional(std::move(result.value())));
        if (result.error().not_found()) return finish(record, std::optional<T>());
        return Agenda::outcome_of(result.error(), "pod " + ref.path());
      });
}

template <class Start>
void WorkerReconciler::change_pod(const Worker& worker, Start start) {
  request<Pod>(
      worker, [&](auto reply) { return start(worker.pod.value(), std::move(reply)); },
      [this, before = pod_version(worker)](WorkerRecord& record, std::optional<Pod> pod) {
        if (!pod) {
          record.custody.worker.see_absence(Presence::Missing);
          return Outcome::Progress;
        }
        // A webhook can undo the change, and asking again at once would never end.
        const bool changed = pod->version > before;
        context_.records.see(std::move(*pod));
        return changed ? Outcome::Progress : Outcome::Failure;
      });
}

void WorkerReconciler::perform(const WorkerRecord& record) {
  const Worker& worker = record.custody.worker;
  if (needs_leadership(record.step) && record.confirmed != record.step) {
    return confirm_leadership(worker, record.step);
  }
  Cluster& cluster = context_.cluster;
  const auto remove = [&](DeleteMode mode) {
    change_pod(worker, [&](const Pod& pod, auto reply) {
      return cluster.delete_pod(pod, mode, std::move(reply));
    });
  };
  switch (record.step) {
    case WorkerStep::None: return;
    case WorkerStep::ReadPod: return read_pod(worker);
    case WorkerStep::ReadNode: return read_node(worker);
    case WorkerStep::ReadTask: return read_task(worker);
    case WorkerStep::Guard:
      return change_pod(worker, [&](const Pod& pod, auto reply) {
        return cluster.guard_pod(pod, record.task, std::move(reply));
      });
    case WorkerStep::RecordMachine:
      return change_pod(worker, [&](const Pod& pod, auto reply) {
        return cluster.record_assignment(pod, worker.assignment, std::move(reply));
      });
    case WorkerStep::CreateDeviceClaim: return create_device_claim(worker);
    case WorkerStep::DeleteDeviceClaim: return delete_device_claim(worker);
    case WorkerStep::LiftGate: return lift_gate(record.custody);
    case WorkerStep::Halt: return halt(worker);
    case WorkerStep::Delete: return remove(DeleteMode::Graceful);
    case WorkerStep::DeleteIfUnchanged: return remove(DeleteMode::IfUnchanged);
    case WorkerStep::ForceDelete: return remove(DeleteMode::Force);
    case WorkerStep::Release:
      return change_pod(worker, std::bind_front(&Cluster::release_pod, &cluster));
    case WorkerStep::WriteTombstone: return write_tombstone(record.custody);
    case WorkerStep::DeleteTombstone: return delete_tombstone(record.custody);
    case WorkerStep::Attest: return attest(worker);
  }
}

void WorkerReconciler::lift_gate(const Custody& custody) {
  const Worker& worker = custody.worker;
  change_pod(worker, [&](const Pod& pod, Reply<Pod> reply) {
    return context_.cluster.lift_gate(
        pod, custody.rendezvous.value_or(""),
        [this, task = worker.assignment.task.uid,
         reply = std::move(reply)](kube::Result<Pod> result) {
          TaskRecord* record = lookup(context_.records.tasks, task);
          if (result.ok() && record && record->room_made_at) {
            context_.meter.handed_over(context_.loop.now() - *record->room_made_at);
            record->room_made_at.reset();
          }
          reply(std::move(result));
        });
  });
}

void WorkerReconciler::halt(const Worker& worker) {
  change_pod(worker, [&](const Pod& pod, Reply<Pod> reply) {
    return context_.cluster.halt_pod(
        pod, [this, uid = pod.ref.uid, reply = std::move(reply)](kube::Result<Pod> result) {
          // As by a webhook, or a quota for pods that have a deadline.
          if (!result.ok() && (result.error().forbidden() || result.error().invalid())) {
            context_.records.workers.at(uid).custody.halt_refused = true;
          }
          reply(std::move(result));
        });
  });
}

void WorkerReconciler::read_pod(const Worker& worker) {
  request<Pod>(
      worker, [&](auto reply) { return context_.cluster.read_pod(worker.ref, std::move(reply)); },
      [this](WorkerRecord& record, std::optional<Pod> pod) {
        if (pod) {
          context_.records.see(std::move(*pod));
        } else {
          record.custody.worker.see_absence(Presence::Vanished);
        }
        return Outcome::Progress;
      });
}

void WorkerReconciler::read_node(const Worker& worker) {
  // An answer from before a node registered would otherwise stand until its next change.
  const auto moment = [this](const Worker& known) {
    const bool node_cached = context_.fleet.node(known.node()) != nullptr;
    return std::tuple(pod_version(known), known.presence, node_cached);
  };
  request<Node>(
      worker,
      [&](auto reply) { return context_.cluster.read_node(worker.node(), std::move(reply)); },
      [moment, began = moment(worker)](WorkerRecord& record, std::optional<Node> node) {
        Worker& known = record.custody.worker;
        if (moment(known) == began) known.see_reading(std::move(node));
        return Outcome::Progress;
      });
}

void WorkerReconciler::read_task(const Worker& worker) {
  const Ref& task = worker.assignment.task;
  request<Task>(
      worker, [&](auto reply) { return context_.cluster.read_task(task, std::move(reply)); },
      [uid = task.uid](WorkerRecord& record, const std::optional<Task>& found) {
        record.task_gone = !found && record.task == uid;
        return found ? Outcome::Stale : Outcome::Progress;
      });
}

void WorkerReconciler::confirm_leadership(const Worker& worker, WorkerStep step) {
  request<Done>(
      worker, [&](auto reply) { return context_.election.confirm([reply] { reply(Done{}); }); },
      [step](WorkerRecord& record, std::optional<Done>) {
        record.confirmed = step;
        return Outcome::Progress;
      });
}

void WorkerReconciler::create_device_claim(const Worker& worker) {
  context_.records.worker_agenda.request<Done>(
      worker.ref, Agenda::Lane::Urgent,
      [&](auto reply) {
        return context_.cluster.create_device_claim(worker.ref, worker.assignment,
                                                    std::move(reply));
      },
      [this, pod = worker.ref, task = worker.assignment.task](const kube::Result<Done>& result) {
        if (result.ok() || result.error().conflict()) {
          context_.records.workers.at(pod.uid).custody.device_claim = Custody::DeviceClaim::Created;
          return Outcome::Progress;
        }
        context_.cluster.record(
            {Event::Subject::Task, task, true, {"ClaimNotCreated", result.error().message}});
        return Agenda::outcome_of(result.error(), "pod " + pod.path());
      });
}

void WorkerReconciler::delete_device_claim(const Worker& worker) {
  request<Done>(
      worker,
      [&](auto reply) {
        return context_.cluster.delete_device_claim(worker.ref, std::move(reply));
      },
      [](WorkerRecord& record, std::optional<Done>) {
        record.custody.device_claim = Custody::DeviceClaim::Deleted;
        return Outcome::Progress;
      });
}

void WorkerReconciler::write_tombstone(const Custody& custody) {
  const Worker& worker = custody.worker;
  const Tombstone tombstone{custody.tombstone ? custody.tombstone->version : 0, worker.ref,
                            worker.assignment, worker.last_boot};
  request<Tombstone>(
      worker,
      [&](auto reply) { return context_.cluster.write_tombstone(tombstone, std::move(reply)); },
      [this](WorkerRecord&, std::optional<Tombstone> written) {
        if (!written) return Outcome::Stale;
        context_.records.see(std::move(*written));
        return Outcome::Progress;
      });
}

void WorkerReconciler::delete_tombstone(const Custody& custody) {
  request<Done>(
      custody.worker,
      [&](auto reply) {
        return context_.cluster.delete_tombstone(*custody.tombstone, std::move(reply));
      },
      [](WorkerRecord& record, std::optional<Done>) {
        record.custody.tombstone.reset();
        return Outcome::Progress;
      });
}

void WorkerReconciler::attest(const Worker& worker) {
  const auto& node = worker.reading->node;
  // The time is in the name because an earlier one may have been refused, for good.
  const Attestation attestation{
      .name = fmt::format("policy-{}-{}", worker.ref.uid.str(),
                          time_on(context_.loop).time_since_epoch().count()),
      .attempt = worker.ref.uid,
      .reason = policy_reason(context_.policy, worker, node ? &*node : nullptr).value()};
  request<Attestation>(
      worker,
      [&](auto reply) {
        return context_.cluster.create_attestation(attestation, std::move(reply));
      },
      [this](WorkerRecord&, std::optional<Attestation> created) {
        if (!created) return Outcome::Failure;
        context_.records.see(std::move(*created));
        return Outcome::Progress;
      });
}

}  // namespace taskworker
