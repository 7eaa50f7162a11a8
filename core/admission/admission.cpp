#include "core/admission/admission.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/lifecycle/retries.hpp"
#include "core/model/wording.hpp"
#include "core/scheduler/fenced_nodes.hpp"
#include "core/scheduler/reservation.hpp"

namespace taskworker {
namespace {

// More would only wait for the API server, holding GPUs that a more urgent task might want.
constexpr std::size_t kMostOffers = 24;
constexpr Seconds kPromptAnswer{1};
// Claims come and go with every worker under DRA, too often to wake tasks for.
constexpr Seconds kLookAgainForClaims{2};

Wait awaiting_victims(const Nomination& nomination) {
  const std::vector<std::string>& victims = nomination.victims;
  const std::string more =
      victims.size() > 1 ? fmt::format(" and {} more", victims.size() - 1) : "";
  return {{Reason::Preempting,
           fmt::format("It takes the GPUs of TaskWorker {}{}, once there is proof that their "
                       "processes are gone.",
                       victims.back(), more)},
          victims.back()};
}

}  // namespace

Admission::Admission(const Dependencies& dependencies) : uses_(dependencies) {
  uses_.holds.changed.listen([this](const Hold& hold) {
    pass_due_ = true;
    const auto ties = std::bind_front(&Volumes::one_node_at_a_time, &uses_.volumes);
    if (std::ranges::any_of(hold.volume_claims, ties)) volume_moved();
  });
}

void Admission::apply(TaskState& state, TaskView& view, RequeueAt& requeue) {
  const Task& task = state.task;
  if (!task.status.reservation) state.reservation_lost = false;
  uses_.holds.update(task.ref.uid, &state);
  if (!state.launch.offers().empty() || state.reservation_lost) return;
  view.waiting = find_obstacle(state, view, requeue);
  if (view.waiting || !requeue.reached(next_attempt_at(task.status))) return withdraw(task.ref.uid);
  view.waiting = enqueue(state, requeue);
}

void Admission::stand_down(TaskState& state, const TaskView& view, RequeueAt& requeue) {
  const Worker* worker = view.current.empty() ? nullptr : &view.current.front().state->worker;
  const Pod* pod = worker && worker->pod ? &*worker->pod : nullptr;
  // Karpenter provisions nothing for a pod that keeps off nodes by name.
  const bool unseen = pod && pod->unschedulable && pod->node.empty() && !pod->deletion &&
                      !pod->avoided_nodes.empty();
  if (!unseen) return withdraw(state.task.ref.uid);
  take_back(state.task.ref.uid);
  uses_.placeholders.show_demand(state, state.needs(), requeue);
}

std::optional<Wait> Admission::find_obstacle(TaskState& state, TaskView& view,
                                             RequeueAt& requeue) const {
  const Task& task = state.task;
  const auto& refusals = state.refusals;
  if (auto missing = missing_configuration(task)) return missing;
  if (auto flaw = uses_.device_classes.check(task, fleet_.devices())) {
    if (flaw->reason == Reason::InvalidSpec) state.problem = flaw->message;
    requeue.reached(requeue.now() + kLookAgainForClaims);
    return flaw;
  }
  if (auto earlier = uses_.owners.obstacle(task, fleet_.ledger())) return earlier;
  // A reservation that is already held may start, or it would be held for ever.
  if (uses_.policy.paused && !task.status.reservation) {
    return Wait{Reason::Paused,
                "An administrator has paused admission, so nothing new is granted."};
  }
  if (refusals && !requeue.reached(refusals->until)) return refusals->why;

  const Explanation* stall = refusals && refusals->kind == RefusalKind::Unanswered
                                 ? &refusals->why
                                 : lookup(stalled_, task.ref.ns);
  if (!stall || state.dry_run_took || task.spec->reserving) return std::nullopt;
  view.dry_run_due = true;
  return *stall;
}

void Admission::refuse(TaskState& state, const Refusal& refusal, Seconds took) {
  const Ref& task = state.task.ref;
  const bool first_silence = refusal.kind == RefusalKind::Unanswered &&
                             !(state.refusals && state.refusals->kind == refusal.kind);
  state.note_refusal(refusal, now());
  if (first_silence && took > kPromptAnswer &&
      stalled_.emplace(task.ns, state.refusals->why).second) {
    stall_changed(task.ns);
  }
  // Safe even if the pod was created after all: it is gated, and with no offer it is withdrawn.
  withdraw(task.uid);
}

void Admission::pass_dry_run(TaskState& state, Seconds took) {
  const std::string& ns = state.task.ref.ns;
  state.dry_run_took = took;
  pass_due_ = true;  // It may now preempt.
  if (took <= kPromptAnswer && stalled_.erase(ns) > 0) stall_changed(ns);
}

std::optional<Wait> Admission::enqueue(TaskState& state, RequeueAt& requeue) {
  const Task& task = state.task;
  SchedulingSpec needs = state.needs();
  if (uses_.policy.passthrough) {
    // What it has reserved already counts against its namespace's limit.
    if (task.status.reservation) needs.load.gpus = 0;
    uses_.placeholders.drop(task.ref.uid);
    return queue_up(task, task.priority, needs);
  }

  if (!task.spec->volume_claims.empty()) with_volumes_.insert(task.ref.uid);
  Placeholders& placeholders = uses_.placeholders;
  if (auto missing = uses_.volumes.restrict(task, fleet_, needs)) {
    placeholders.drop(task.ref.uid);
    dequeue(task.ref.uid);
    return missing;
  }
  if (task.status.reservation) return grow_reservation(state, needs);

  const bool asking = placeholders.will_ask(state, requeue);
  avoid_refused_nodes(task.status, asking ? &state.placeholder->misleading : nullptr, needs,
                      requeue);
  prefer_other_nodes(task.status, needs);
  if (asking && placeholders.await_answer(state, needs, requeue)) {
    dequeue(task.ref.uid);
    const auto& refusal = state.placeholder->refusal;
    if (!refusal) return std::nullopt;
    return Wait{Reason::Unschedulable, "kube-scheduler finds no node for it: " + excerpt(*refusal)};
  }

  if (const Nomination* nomination = Preemptions::nomination_of(state)) {
    if (!asking) placeholders.drop(task.ref.uid);
    needs.nominated = nomination->nodes;
    queue_up(task, Queue::kFirst, needs);
    return awaiting_victims(*nomination);
  }
  auto why = queue_up(task, task.priority, needs);
  if (!why || refused_by_scheduler(task)) return why;
  const bool lacks_room = why->reason == Reason::Busy || why->reason == Reason::FitsNowhere ||
                          why->reason == Reason::GPUsFenced;
  if (lacks_room && !task.spec->reserving) {
    placeholders.show_demand(state, needs, requeue);
  } else {
    placeholders.drop(task.ref.uid);
  }
  return why;
}

std::optional<Wait> Admission::grow_reservation(TaskState& state, const SchedulingSpec& needs) {
  const Task& task = state.task;
  // Its GPUs stand idle meanwhile, so it goes first, and waits for nothing but other workers.
  const auto more = needs_beyond(task.status.reservation->grant, needs, fleet_);
  auto why = more ? queue_up(task, Queue::kFirst, *more) : std::nullopt;
  if (more && (!why || queue_.attainable(task.ref.uid))) return why;
  state.reservation_lost = true;
  withdraw(task.ref.uid);
  return std::nullopt;
}

std::optional<Wait> Admission::queue_up(const Task& task, int priority,
                                        const SchedulingSpec& needs) {
  const std::string tenant = fleet_.shares().empty() ? "" : task.ref.ns;
  if (queue_.put(CreationOrder::of(task), priority, needs, tenant)) pass_due_ = true;
  const Wait* why = queue_.why(task.ref.uid);
  return why ? std::optional(*why) : std::nullopt;
}

void Admission::dequeue(const Uid& task) {
  if (queue_.remove(task)) pass_due_ = true;
}

void Admission::withdraw(const Uid& task) {
  uses_.placeholders.drop(task);
  take_back(task);
}

void Admission::take_back(const Uid& task) {
  with_volumes_.erase(task);
  dequeue(task);
  if (with_offers_.erase(task) > 0) pass_due_ = true;
  TaskState* state = lookup(uses_.tasks, task);
  if (state) state->launch.withdraw();
  uses_.holds.update(task, state);
}

void Admission::withdraw_if_overtaken(const TaskState& state) {
  const auto overtaken = [&](const Assignment& offer) {
    return overtaken_by_fence(offer.grant, fleet_.ledger());
  };
  const auto* creating = state.launch.in<Launch::Creating>();
  if (creating && std::ranges::any_of(creating->offers, overtaken)) withdraw(state.task.ref.uid);
}

bool Admission::schedule() {
  if (!std::exchange(pass_due_, false)) return false;
  const auto use_of = [this](const std::string& ns) {
    const GpuShare* share = lookup(fleet_.shares(), ns);
    return uses_.holds.recent_use().weighted(ns, share ? share->weight : 1, uses_.holds.now());
  };
  queue_.schedule(fleet_, kMostOffers - with_offers_.size(),
                  {.granted = std::bind_front(&Admission::offer, this),
                   .explained = std::cref(answered),
                   .use_of = use_of});
  if (uses_.policy.passthrough) return true;
  uses_.preemptions.run(queue_, now(), [this](const Uid& task, std::vector<Grant> grants) {
    if (with_offers_.size() == kMostOffers) return;
    queue_.remove(task);
    offer(task, std::move(grants));
  });
  return true;
}

// The API server judges a pod against the pods that exist, and sees no reservation.
std::optional<Refusal> Admission::check_quota(const Task& task,
                                              const std::vector<Grant>& grants) const {
  const Resources reserved = fleet_.ledger().holdings(task.ref.ns).reserved;
  if (task.status.reservation || (!task.spec->reserving && reserved == Resources{}))
    return std::nullopt;
  Resources wanted;
  for (const Grant& grant : grants) wanted += grant.load;
  return uses_.quotas.check(task.ref.ns, wanted,
                            reserved - uses_.placeholders.load_in(task.ref.ns));
}

// An earlier offer of the same pass may have tied one to another node.
bool Admission::reaches_volumes(const Task& task, const Grant& grant) const {
  const Node* node = fleet_.node(grant.node);
  if (!node || task.spec->volume_claims.empty()) return true;
  SchedulingSpec limits;
  return !uses_.volumes.restrict(task, fleet_, limits) && !unmatched_selector(*node, limits);
}

void Admission::offer(const Uid& uid, std::vector<Grant> grants) {
  TaskState& state = uses_.tasks.at(uid);
  const Task& task = state.task;
  answered(uid);
  pass_due_ = true;  // If no offer comes of it, its place among the offers is free again.
  if (uses_.policy.passthrough) {
    grants[0].load = state.needs().load;
  } else if (Placeholders::forbids_guess(state, now()) || !reaches_volumes(task, grants[0])) {
    return;
  } else if (const auto& reservation = task.status.reservation) {
    if (!needs_beyond(reservation->grant, state.needs(), fleet_)) return;
    grants[0] = extended(reservation->grant, grants[0]);
  }
  if (const auto refusal = check_quota(task, grants)) return refuse(state, *refusal, Seconds(0));
  uses_.placeholders.drop(uid);

  std::vector<Assignment> offers;
  for (Grant& grant : grants) {
    const Host* host = lookup(fleet_.hosts(), grant.node);
    if (host && !task.spec->reserving) grant.agent = host->inventory.agent;
    offers.push_back({.task = task.ref,
                      .attempt = next_attempt(task.status),
                      .owner = task.spec->owner,
                      .grant = std::move(grant),
                      .machine = host ? host->node.machine : Machine{},
                      .member = static_cast<int>(offers.size())});
  }
  if (task.spec->reserving) {
    state.launch.offer_reservation(std::move(offers.front()), state.offer_due(now()));
  } else {
    state.launch.offer_pods(std::move(offers), state.offer_due(now()));
  }
  state.sought = {};
  with_offers_.insert(uid);
  uses_.holds.update(uid, &state);
  offered(state);
}

}  // namespace taskworker
