#include "core/admission/preemptions.hpp"

#include <algorithm>

#include "core/admission/placeholders.hpp"
#include "core/lifecycle/outcome.hpp"
#include "core/lifecycle/retries.hpp"

namespace taskworker {
namespace {

void nominate(TaskState& state, const std::string& victim, const Preemption& preemption) {
  if (!state.nomination) state.nomination = std::make_unique<Nomination>();
  Nomination& nomination = *state.nomination;
  if (std::ranges::count(nomination.victims, victim) == 0) nomination.victims.push_back(victim);
  if (preemption.at < nomination.at) return;
  nomination.nodes = preemption.nodes;
  nomination.at = preemption.at;
}

// Nobody is stopped for a pod that the API server or kube-scheduler is likely to refuse.
std::optional<Preemptor> preemptor_of(const TaskState& state, SchedulingSpec needs) {
  const Task& task = state.task;
  if (task.status.reservation || state.refusals) return std::nullopt;
  if (task.spec->reserving) {
    needs.evicts_below.reset();  // It has no pod.
  } else if (!state.template_checked) {
    return std::nullopt;
  }
  std::vector<std::string> refused;
  for (const Attempt& attempt : task.status.attempts) {
    if (stopped_by(attempt, Reason::Unschedulable)) refused.push_back(attempt.grant.node);
  }
  if (!refused.empty()) needs.selectors.push_back(NodeSelector::all_but("", refused));
  return Preemptor{task.ref.ns, task.priority, std::move(needs)};
}

}  // namespace

void Preemptions::recall() {
  for (const auto& [uid, victim] : tasks_) {
    const auto& preemption = victim.task.status.preemption;
    TaskState* state = preemption ? lookup(tasks_, preemption->by.uid) : nullptr;
    if (!state || preemption->at < queued_since(state->task, state->task.status)) continue;
    nominate(*state, victim.task.ref.path(), *preemption);
    any_nominated_ = true;
  }
}

const Nomination* Preemptions::nomination_of(TaskState& state) {
  if (state.nomination && state.nomination->at < queued_since(state.task, state.task.status))
    state.nomination.reset();
  return state.nomination.get();
}

void Preemptions::run(const Queue& queue, Time now, const Offer& offer) {
  // A start was rounded down to its second.
  const Seconds least = policy_.min_run + Seconds(policy_.min_run.count() > 0 ? 1 : 0);
  PreemptionPass pass{.ran_since = now - least};
  follow_orders(queue, pass);
  if (fleet_.ledger().preemptible().empty() && !any_nominated_ &&
      !fleet_.neighbours_by_node().any_below(queue.evicts_below())) {
    return;
  }

  any_nominated_ = false;
  std::vector<Preemptor> failed;
  for (const Uid& uid : queue.front(fleet_)) {
    TaskState& state = tasks_.at(uid);
    const auto preemptor = preemptor_of(state, queue.needs_of(uid));
    any_nominated_ = any_nominated_ || state.nomination;
    if (!preemptor) continue;
    // It could take no grant yet, so a victim would get its own GPUs back.
    if (Placeholders::forbids_guess(state, now)) {
      look_again_at(now + Seconds(1));
      continue;
    }
    const bool worth_trying = std::ranges::count(failed, *preemptor) == 0 &&
                              (state.nomination || may_preempt(fleet_, *preemptor, pass));
    auto plan = worth_trying ? plan_preemption(fleet_, *preemptor, pass) : std::nullopt;
    if (!plan || !fits_quota(*preemptor, *plan)) {
      if (worth_trying) failed.push_back(*preemptor);
      if (std::exchange(state.nomination, nullptr)) changed(uid);
    } else if (!plan->grants.empty()) {
      offer(uid, std::move(plan->grants));
    } else {
      pass.keep(fleet_, *preemptor, *plan);
      carry_out(state, *plan, now);
    }
  }
  if (pass.next_start) look_again_at(*pass.next_start + least);
}

// An order lasts until it is on record, or has lost its point.
void Preemptions::follow_orders(const Queue& queue, PreemptionPass& pass) {
  std::erase_if(with_orders_, [&](const Uid& uid) {
    TaskState* victim = lookup(tasks_, uid);
    if (!victim) return true;
    const Task& task = victim->task;
    const Gang gang = latest_gang(task.status);
    if (gang.front().number != victim->order->attempt || !undisturbed(gang) ||
        !queue.contains(victim->order->preemption.by.uid)) {
      victim->order.reset();
      return true;
    }
    pass.stop(uid, task.ref.ns, task.spec->needs.all_gpus());
    return false;
  });
}

bool Preemptions::fits_quota(const Preemptor& preemptor, const PreemptionPlan& plan) const {
  if (plan.victims.empty()) return true;
  Resources wanted;
  for (int node = 0; node < preemptor.needs.nodes; ++node) wanted += preemptor.needs.load;
  Resources beside = fleet_.ledger().holdings(preemptor.ns).reserved;
  for (const Hold* victim : plan.victims) {
    const int members = tasks_.at(victim->task.uid).task.spec->needs.nodes;
    if (victim->task.ns == preemptor.ns) beside.add(victim->grant.load, -members);
  }
  return !quotas_.check(preemptor.ns, wanted, beside);
}

void Preemptions::carry_out(TaskState& state, const PreemptionPlan& plan, Time now) {
  const Preemption preemption{state.task.ref, plan.nodes, now};
  for (const Hold* hold : plan.victims) {
    TaskState& victim = tasks_.at(hold->task.uid);
    const int attempt = latest_gang(victim.task.status).front().number;
    victim.order = std::make_unique<PreemptionOrder>(PreemptionOrder{attempt, preemption});
    with_orders_.insert(hold->task.uid);
    nominate(state, hold->task.path(), preemption);
    any_nominated_ = true;
    changed(hold->task.uid);
  }
  if (!state.nomination) return;
  const bool moved = std::exchange(state.nomination->nodes, plan.nodes) != plan.nodes;
  if (moved || !plan.victims.empty()) changed(state.task.ref.uid);
}

}  // namespace taskworker
