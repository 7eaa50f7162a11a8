#include "core/admission/holds.hpp"

namespace taskworker {
namespace {

Uid holder_for(const Uid& task, std::size_t offer) {
  return offer == 0 ? task : Uid(task.str() + "/" + std::to_string(offer));
}

std::pair<bool, bool> fence_of(const Hold* hold) {
  return hold ? std::pair(hold->fenced, hold->counted) : std::pair(false, false);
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
  if (state.discharged) return set(worker.ref.uid, std::nullopt);
  const Assignment& assignment = worker.assignment;
  const Verdict::State verdict = state.verdict.state;
  set(worker.ref.uid,
      Hold{.task = assignment.task,
           .lock = OwnerLock(assignment.task, assignment.owner),
           .grant = worker.grant(),
           .fenced = verdict == Verdict::State::Uncertain || verdict == Verdict::State::Unchecked,
           .counted = state.verdict.counted,
           .lasting = task && task->spec->lasting && state.desired == DesiredState::Run,
           .volume_claims = worker.pod ? worker.pod->volume_claims : std::vector<std::string>()});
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
  const Hold& concerned = hold ? *hold : *before;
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
