#include "core/custody.hpp"

#include <algorithm>

#include "core/retries.hpp"
#include "core/review.hpp"

namespace taskworker {
namespace {

using Presence = Worker::Presence;

bool lacks(const Custody& custody, Custody::DeviceClaim state) {
  return custody.worker.assignment.grant.binding == Binding::Dra && custody.device_claim != state;
}

WorkerStep clean_up(const Custody& custody) {
  const Worker& worker = custody.worker;
  const auto& pod = worker.pod;
  // The claim goes first, while the pod's finalizer would still bring a successor back to it.
  if (lacks(custody, Custody::DeviceClaim::Deleted) && !(pod && pod->released)) {
    return WorkerStep::DeleteDeviceClaim;
  }
  // It may only have lost its label, and still have our finalizer.
  if (worker.presence == Presence::Missing && (!pod || pod->guarded)) return WorkerStep::ReadPod;
  if (worker.presence == Presence::Present) {
    // A dead node would never finish a graceful deletion.
    const bool lingers = pod->deletion ? pod->deletion->grace > Seconds(0) : custody.unwanted;
    if (lingers) return WorkerStep::ForceDelete;
    if (pod->guarded || (!pod->released && !pod->deletion)) return WorkerStep::Release;
  }
  return custody.tombstone ? WorkerStep::DeleteTombstone : WorkerStep::None;
}

WorkerStep stop_pod(const Custody& custody, const Pod& pod) {
  const bool may_have_logs = pod.accepted_at && !custody.worker.node_replaced;
  if (!may_have_logs || custody.unwanted || custody.halt_refused) return WorkerStep::Delete;
  const bool over = pod.terminal && !pod.any_container_is(Container::State::Running);
  return over || pod.active_deadline == kHaltingDeadline ? WorkerStep::None : WorkerStep::Halt;
}

WorkerStep steer_pod(const Custody& custody, const Pod& pod) {
  if (!pod.labelled || (!pod.guarded && !pod.deletion)) return WorkerStep::Guard;
  if (pod.deletion || custody.claim == Claim::Pending) return WorkerStep::None;
  if (custody.claim == Claim::Withdraw && pod.node.empty()) return WorkerStep::DeleteIfUnchanged;
  if (custody.claim == Claim::Stray || custody.verdict.wants_deletion) return WorkerStep::Delete;
  if (custody.claim == Claim::Stop) return stop_pod(custody, pod);
  if (custody.claim != Claim::Run || !pod.gated || custody.outdated) return WorkerStep::None;
  if (custody.worker.assignment.member > 0 && !custody.rendezvous) return WorkerStep::None;
  return lacks(custody, Custody::DeviceClaim::Created) ? WorkerStep::CreateDeviceClaim
                                                       : WorkerStep::LiftGate;
}

// A pod that was not pinned names no machine. With its TaskWorker gone, a new leader would take
// whichever machine has the node's name by then for the one that ran it.
bool machine_unrecorded(const Worker& worker) {
  return worker.pod->assignment.machine == Machine{} && worker.assignment.machine != Machine{} &&
         worker.assignment.attempt > 0;
}

// A machine that takes the node's name can start the pod too, and no policy speaks for that one.
bool successor_may_run(const Worker& worker) {
  return worker.node_replaced && worker.reading->node && !worker.last_boot &&
         !(worker.pod && kubelet_reports_gone(*worker.pod));
}

// The cache suggests an attestation, and a live read decides. The pod is deleted before that read,
// so a machine that comes after it starts nothing.
WorkerStep apply_policy(const Custody& custody, const Node* node, const Policy& policy) {
  const Worker& worker = custody.worker;
  if (custody.verdict.state != Verdict::State::Uncertain || worker.attestation ||
      !policy_reason(policy, worker, node)) {
    return WorkerStep::None;
  }
  if (!worker.reading) return WorkerStep::ReadNode;
  const auto& live = worker.reading->node;
  if (!policy_reason(policy, worker, live ? &*live : nullptr)) return WorkerStep::None;
  if (worker.presence == Presence::Present && !worker.pod->deletion) {
    return custody.claim == Claim::Pending ? WorkerStep::None : WorkerStep::Delete;
  }
  return successor_may_run(worker) ? WorkerStep::None : WorkerStep::Attest;
}

const Attempt* attempt_of(const Task& task, const Uid& pod) {
  const auto& attempts = task.status.attempts;
  const auto found = std::ranges::find(attempts, pod, &Attempt::pod_uid);
  return found == attempts.end() ? nullptr : &*found;
}

Claim claim_on(const Worker& worker, const Task* task, bool task_gone) {
  if (const Attempt* attempt = task ? attempt_of(*task, worker.ref.uid) : nullptr) {
    if (attempt->evidence) return Claim::Settled;
    if (!attempt->stop) return task->cancel || task->deleting ? Claim::Pending : Claim::Run;
    return attempt->stop->cause == Stop::Cause::Unschedulable ? Claim::Withdraw : Claim::Stop;
  }
  if (worker.pod && worker.pod->released && !worker.pod->guarded) return Claim::Settled;
  if (!task) return task_gone ? Claim::Stray : Claim::TaskMissing;

  const TaskStatus& status = task->status;
  const bool recordable = !is_final(status.phase) && task->ref.ns == worker.ref.ns &&
                          worker.assignment.attempt >= next_attempt(status) &&
                          worker.assignment.member < task->work->needs.nodes;
  return recordable ? Claim::Pending : Claim::Stray;
}

}  // namespace

void Custody::assess(const Task* task, bool task_gone, const Node* node, const Policy& policy,
                     Alarm& alarm) {
  if (node) worker.see_node(*node);
  const Attempt* attempt = task ? attempt_of(*task, worker.ref.uid) : nullptr;
  if (!worker.pod || !attempt || !(attempt->stop || attempt->exit)) {
    worker.ending.reset();
  } else if (!worker.ending) {
    worker.ending = {alarm.now(), std::min(worker.pod->grace, policy.max_grace)};
  }
  verdict = judge(worker, node, alarm);
  worker.proof = verdict.evidence;
  claim = claim_on(worker, task, task_gone);
  if (claim != Claim::TaskMissing) {
    discharged = claim == Claim::Settled || (claim == Claim::Stray && worker.proof);
  }
  unwanted = unwanted || claim == Claim::Stray || (task && task->deleting);
}

WorkerStep next_step(const Custody& custody, const Node* node, const Policy& policy) {
  const Worker& worker = custody.worker;
  if (custody.discharged) return clean_up(custody);
  if (custody.claim == Claim::TaskMissing) return WorkerStep::ReadTask;
  if (custody.verdict.state == Verdict::State::Settled) return WorkerStep::None;
  if (worker.presence == Presence::Missing) return WorkerStep::ReadPod;
  if (custody.verdict.wants_reading) return WorkerStep::ReadNode;

  if (worker.presence == Presence::Vanished) {
    const auto& tombstone = custody.tombstone;
    if (!tombstone || (worker.last_boot && !tombstone->last_boot))
      return WorkerStep::WriteTombstone;
  } else if (const WorkerStep step = steer_pod(custody, *worker.pod); step != WorkerStep::None) {
    return step;
  } else if (machine_unrecorded(worker)) {
    return WorkerStep::RecordMachine;
  }
  return apply_policy(custody, node, policy);
}

}  // namespace taskworker
