#include "core/lifecycle/worker_state.hpp"

#include <algorithm>
#include <map>

#include "core/lifecycle/outcome.hpp"
#include "core/lifecycle/retries.hpp"
#include "core/lifecycle/start.hpp"
#include "core/settlement/attestations.hpp"

namespace taskworker {
namespace {

using Presence = Worker::Presence;

bool lacks(const WorkerState& state, WorkerState::DeviceClaim wanted) {
  return state.worker.assignment.grant.binding == Binding::Dra && state.device_claim != wanted;
}

bool has_run(const Pod& pod) {
  return pod.any_container_is(Container::State::Running) ||
         pod.any_container_is(Container::State::Terminated);
}

WorkerStep clean_up(const WorkerState& state) {
  const Worker& worker = state.worker;
  const auto& pod = worker.pod;
  // The claim goes first, while the pod's finalizer would still bring a successor back to it.
  if (lacks(state, WorkerState::DeviceClaim::Deleted) && !(pod && pod->released)) {
    return WorkerStep::DeleteDeviceClaim;
  }
  // It may only have lost its label, and still have our finalizer.
  if (worker.presence == Presence::Missing && (!pod || pod->has_finalizer))
    return WorkerStep::ReadPod;
  if (worker.presence == Presence::Present) {
    // A dead node would never finish a graceful deletion.
    const bool worthless = state.outstays && (state.halt_refused || !has_run(*pod));
    const bool lingers =
        pod->deletion ? pod->deletion->grace > Seconds(0) : state.unwanted || worthless;
    if (lingers) return WorkerStep::ForceDelete;
    if (pod->has_finalizer || (!pod->released && !pod->deletion)) return WorkerStep::Release;
    // The seal binds one machine, and another could take the node's name.
    if (state.outstays && pod->active_deadline != kHaltingDeadline) return WorkerStep::Halt;
  }
  return state.tombstone ? WorkerStep::DeleteTombstone : WorkerStep::None;
}

WorkerStep stop_pod(const WorkerState& state, const Pod& pod) {
  const bool may_have_logs = pod.accepted_at && !state.worker.node_replaced;
  if (!may_have_logs || state.unwanted || state.halt_refused) return WorkerStep::Delete;
  const bool over = pod.terminal && !pod.any_container_is(Container::State::Running);
  return over || pod.active_deadline == kHaltingDeadline ? WorkerStep::None : WorkerStep::Halt;
}

WorkerStep steer_pod(const WorkerState& state, const Pod& pod) {
  if (!pod.labelled || (!pod.has_finalizer && !pod.deletion)) return WorkerStep::AddFinalizer;
  if (pod.deletion || state.desired == DesiredState::Pending) return WorkerStep::None;
  if (state.desired == DesiredState::Withdraw && pod.node.empty())
    return WorkerStep::DeleteIfUnchanged;
  if (state.desired == DesiredState::Orphan || state.verdict.wants_deletion)
    return WorkerStep::Delete;
  // Only a deletion makes the kubelet give the devices back at once.
  if (state.freed && state.unwanted) return WorkerStep::Delete;
  if (state.desired == DesiredState::Stop) return stop_pod(state, pod);
  if (state.desired != DesiredState::Run || !pod.gated || state.outdated) return WorkerStep::None;
  if (state.worker.assignment.member > 0 && !state.rendezvous) return WorkerStep::None;
  return lacks(state, WorkerState::DeviceClaim::Created) ? WorkerStep::CreateDeviceClaim
                                                         : WorkerStep::LiftGate;
}

// A pod that was not pinned names no machine. With its TaskWorker gone, a new leader would take
// whichever machine has the node's name by then for the one that ran it.
bool machine_unrecorded(const Worker& worker) {
  return !worker.pod_names_machine && worker.assignment.machine != Machine{} &&
         worker.assignment.attempt > 0;
}

// A machine that takes the node's name can start the pod too, and no policy speaks for that one.
bool successor_may_run(const Worker& worker) {
  return worker.node_replaced && worker.live_node->node && !worker.last_boot &&
         !(worker.pod && kubelet_reports_gone(*worker.pod));
}

// The cache suggests an attestation, and a live read decides. The pod is deleted before that read,
// so a machine that comes after it starts nothing.
WorkerStep apply_policy(const WorkerState& state, const Node* node, const Policy& policy) {
  const Worker& worker = state.worker;
  if (state.verdict.state != Verdict::State::Uncertain || worker.attestation ||
      !policy_reason(policy, worker, node)) {
    return WorkerStep::None;
  }
  if (!worker.live_node) return WorkerStep::ReadNode;
  const auto& live = worker.live_node->node;
  if (!policy_reason(policy, worker, live ? &*live : nullptr)) return WorkerStep::None;
  if (worker.presence == Presence::Present && !worker.pod->deletion) {
    return state.desired == DesiredState::Pending ? WorkerStep::None : WorkerStep::Delete;
  }
  return successor_may_run(worker) ? WorkerStep::None : WorkerStep::Attest;
}

const Attempt* attempt_of(const Task& task, const Uid& pod) {
  const auto& attempts = task.status.attempts;
  const auto found = std::ranges::find(attempts, pod, &Attempt::pod_uid);
  return found == attempts.end() ? nullptr : &*found;
}

DesiredState desired_state(const Worker& worker, const Task* task, bool task_gone) {
  if (const Attempt* attempt = task ? attempt_of(*task, worker.ref.uid) : nullptr) {
    if (attempt->evidence) return DesiredState::Settled;
    if (!attempt->stop)
      return task->cancel || task->deleting ? DesiredState::Pending : DesiredState::Run;
    return attempt->stop->reason == Reason::Unschedulable ? DesiredState::Withdraw
                                                          : DesiredState::Stop;
  }
  if (worker.pod && worker.pod->released && !worker.pod->has_finalizer)
    return DesiredState::Settled;
  if (!task) return task_gone ? DesiredState::Orphan : DesiredState::TaskMissing;

  const TaskStatus& status = task->status;
  const bool recordable = !is_final(status.phase) && task->ref.ns == worker.ref.ns &&
                          worker.assignment.attempt >= next_attempt(status) &&
                          worker.assignment.member < task->spec->needs.nodes;
  return recordable ? DesiredState::Pending : DesiredState::Orphan;
}

// With `keepPod: false`. Without staging, an exit with 0 that nothing has prompted is enough.
bool log_is_unwanted(const Worker& worker, const Task& task, const Attempt& attempt) {
  const TaskSpec& spec = *task.spec;
  if (spec.keep_pod) return false;
  if (attempt.evidence) return task.status.phase == Phase::Succeeded && !attempt.failure;
  const Container* exit = worker.report && worker.report->exit ? &*worker.report->exit : nullptr;
  return attempt.freed_at && !attempt.stop && exit && exit->exit_code == 0 && !spec.staging &&
         spec.needs.nodes == 1 && worker.pod && !worker.pod->active_deadline;
}

// Returns whether the pod's Events are to be read.
bool follow_start(Worker& worker, const Attempt* attempt, RequeueAt& requeue) {
  if (worker.presence != Presence::Present) return false;
  if (!start_trouble(*worker.pod)) {
    worker.troubled_since.reset();
  } else if (!worker.troubled_since) {
    worker.troubled_since = requeue.now();
  }
  if (worker.ending || worker.pod->deletion) {
    if (!pull_may_delay_stop(worker, requeue)) return false;
  } else if (!attempt || attempt->started_at || !start_is_slow(worker, requeue)) {
    worker.last_event.reset();
    return false;
  }
  return !worker.last_event || requeue.reached(worker.last_event->at + kEventRefresh);
}

}  // namespace

void WorkerState::await_volume(RequeueAt& requeue) {
  constexpr Seconds kTimeToBind{3};
  worker.troubled_since = requeue.now() + kTimeToBind;
  requeue.reached(requeue.now() + Seconds(1));
}

void WorkerState::assess(const Task* task, bool task_gone, const Node* node, const Policy& policy,
                         RequeueAt& requeue) {
  if (node) worker.see_node(*node);
  const Attempt* attempt = task ? attempt_of(*task, worker.ref.uid) : nullptr;
  if (!worker.pod || !attempt || !(attempt->stop || attempt->exit)) {
    worker.ending.reset();
  } else if (!worker.ending) {
    worker.ending = {requeue.now(), std::min(worker.pod->grace, policy.max_grace)};
    worker.last_event.reset();
  }
  events_due = follow_start(worker, attempt, requeue);
  desired = desired_state(worker, task, task_gone);
  worker.ending_is_moot = desired == DesiredState::Orphan || desired == DesiredState::Settled ||
                          (attempt && attempt->stop && !stopped_by(*attempt, Reason::WorkerExited));
  if (!worker.freed_at && !worker.proof && agent_proves_gone(worker))
    worker.freed_at = requeue.now();
  verdict = judge(worker, node, requeue);
  worker.proof = verdict.evidence;
  if (desired != DesiredState::TaskMissing) {
    discharged =
        desired == DesiredState::Settled || (desired == DesiredState::Orphan && worker.proof);
  }
  unwanted = unwanted || desired == DesiredState::Orphan || (task && task->deleting) ||
             (attempt && log_is_unwanted(worker, *task, *attempt));
  if (attempt) since = attempt->started_at.value_or(attempt->granted_at);
  freed = worker.freed() && (freed || (attempt && attempt->freed_at));
  constexpr Seconds kTimeToEndPod{10};
  outstays = discharged && worker.freed_at && worker.presence == Presence::Present &&
             !worker.pod->terminal && !worker.pod->deletion &&
             requeue.elapsed(*worker.freed_at, kTimeToEndPod);
}

WorkerStep next_step(const WorkerState& state, const Node* node, const Policy& policy) {
  const Worker& worker = state.worker;
  if (state.discharged) return clean_up(state);
  if (state.desired == DesiredState::TaskMissing) return WorkerStep::ReadTask;
  if (state.verdict.state == Verdict::State::Settled) return WorkerStep::None;
  if (worker.presence == Presence::Missing || state.verdict.wants_live_pod)
    return WorkerStep::ReadPod;
  if (state.verdict.wants_live_node) return WorkerStep::ReadNode;
  if (state.events_due) return WorkerStep::ReadEvents;

  if (worker.presence == Presence::Vanished) {
    const auto& tombstone = state.tombstone;
    if (!tombstone || (worker.last_boot && !tombstone->last_boot))
      return WorkerStep::WriteTombstone;
  } else if (const WorkerStep step = steer_pod(state, *worker.pod); step != WorkerStep::None) {
    return step;
  } else if (machine_unrecorded(worker)) {
    return WorkerStep::RecordMachine;
  }
  return apply_policy(state, node, policy);
}

std::optional<std::string> rendezvous_of(Gang gang, const Worker* first) {
  if (first && first->pod && !first->pod->address.empty()) return first->pod->address;
  // One that has already finished may have no address any more, and nobody needs it.
  return completed(gang.front()) ? std::optional<std::string>("") : std::nullopt;
}

std::vector<Uid> pods_to_give_up(const Ref& task, std::size_t count,
                                 std::span<const WorkerState* const> in_namespace) {
  std::map<std::pair<bool, Version>, Uid> finished;
  for (const WorkerState* state : in_namespace) {
    const Worker& worker = state->worker;
    if (!state->discharged || worker.presence != Presence::Present) continue;
    finished[{worker.assignment.task.uid != task.uid, worker.pod->version}] = worker.ref.uid;
  }
  std::vector<Uid> pods;
  for (const auto& [order, pod] : finished) {
    if (pods.size() < count) pods.push_back(pod);
  }
  return pods;
}

}  // namespace taskworker
