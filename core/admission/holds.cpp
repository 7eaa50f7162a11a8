#include "core/admission/holds.hpp"

namespace taskworker {
namespace {

Uid holder_for(const Uid& task, std::size_t offer) {
  return offer == 0 ? task : Uid(task.str() + "/" + std::to_string(offer));
}

std::pair<bool, bool> fence_of(const Hold* hold) {
  return hold ? std::pair(hold->fenced, hold->counted) : std::pair(false, false);
}

// The agent's proof comes before the kubelet ends the pod. Until then kube-scheduler counts what
// the pod asked for, and would refuse the next.
Grant still_counted(const Worker& worker) {
  // Without our label, it is counted as any other pod is.
  const bool counted = worker.freed_at && worker.presence == Worker::Presence::Present &&
                       !worker.pod->terminal && worker.pod->labelled;
  if (!counted) return {.node = worker.node()};
  Grant grant = worker.grant();
  const bool refused = worker.report && !worker.report->refusal.empty();
  if (grant.binding == Binding::Visibility) {
    grant.load.gpus = 0;
    grant.devices.clear();
  } else if (refused && grant.binding == Binding::DevicePlugin && grant.load.gpus > 0) {
    // The pod keeps the kubelet from picking the same GPU again, and that one is not granted
    // anyway.
    --grant.load.gpus;
  }
  grant.gpus = grant.gpus.lowest(static_cast<std::size_t>(grant.load.gpus));
  return grant;
}

}  // namespace

void Holds::update(const Uid& task, const TaskState* state) {
  std::size_t count = 0;
  if (state) {
    const Ref& ref = state->task.ref;
    const TaskSpec& spec = *state->task.spec;
    const auto hold = [&](const Grant& grant, bool reserved, bool growing) {
      std::vector<std::string> claims;
      for (const std::string& name : spec.volume_claims) {
        if (!reserved) claims.push_back(ref.ns + "/" + name);
      }
      set(holder_for(task, count++), Hold{.task = ref,
                                          .lock = OwnerLock(ref, spec.owner),
                                          .grant = grant,
                                          .reserved = reserved,
                                          .growing = growing,
                                          .volume_claims = std::move(claims)});
    };
    const bool reserving = state->launch.in<Launch::Reserving>() != nullptr;
    for (const Assignment& offer : state->launch.offers()) hold(offer.grant, reserving, false);
    if (const auto& reservation = state->task.status.reservation; reservation && count == 0) {
      hold(reservation->grant, true, !spec.reserving && !state->reservation_lost);
    }
  }
  for (; fleet_.ledger().find(holder_for(task, count)); ++count) {
    set(holder_for(task, count), std::nullopt);
  }
}

void Holds::update(const WorkerState& state, const Task* task) {
  const Worker& worker = state.worker;
  const Assignment& assignment = worker.assignment;
  const Verdict::State verdict = state.verdict.state;
  const bool gone = state.discharged || state.freed;
  Grant grant = gone ? still_counted(worker) : worker.grant();
  if (state.discharged && grant.load == Resources{}) return set(worker.ref.uid, std::nullopt);

  const bool fenced = !state.discharged && (verdict == Verdict::State::Uncertain ||
                                            verdict == Verdict::State::Unchecked);
  const bool runs = task && state.desired == DesiredState::Run && !gone;
  Hold hold{.task = assignment.task,
            .lock = state.discharged ? OwnerLock(worker.ref, "")
                                     : OwnerLock(assignment.task, assignment.owner),
            .grant = std::move(grant),
            .fenced = fenced,
            .counted = fenced && (state.verdict.counted || gone),
            .lasting = runs && task->spec->lasting,
            .volume_claims = worker.pod ? worker.pod->volume_claims : std::vector<std::string>(),
            .leaving = !fenced && (gone || verdict != Verdict::State::Active)};
  if (worker.pod && !gone) hold.pod_priority = worker.pod->priority;
  if (runs && task->spec->preemptible && verdict == Verdict::State::Active) {
    hold.preemptible = {task->priority, task->spec->needs.all_gpus(), state.since};
  }
  set(worker.ref.uid, std::move(hold));
}

void Holds::recall_use_of(const Task& task) {
  const RecentUse::Moment present = now();
  for (const Attempt& attempt : task.status.attempts) {
    recent_use_.add_past(task.ref.ns, attempt.grant.load.gpus, attempt.granted_at,
                         attempt.evidence ? attempt.evidence->at : present, present);
  }
}

void Holds::set(const Uid& holder, std::optional<Hold> hold) {
  const Hold* before = fleet_.ledger().find(holder);
  if (before ? hold == *before : !hold) return;
  // A hold can give up its owner's turn and stay, and others wait for that turn.
  const Hold& concerned = before && (!hold || before->lock != hold->lock) ? *before : *hold;
  changed(concerned);
  if (fence_of(before) != fence_of(hold ? &*hold : nullptr)) fence_changed(concerned);

  const std::string ns = concerned.task.ns;
  if (hold) {
    fleet_.hold(holder, std::move(*hold));
  } else {
    fleet_.release(holder);
  }
  recent_use_.set_held(ns, fleet_.ledger().holdings(ns).gpus, now());
}

}  // namespace taskworker
