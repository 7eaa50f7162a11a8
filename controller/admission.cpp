#include "controller/admission.hpp"

#include <algorithm>
#include <limits>

#include "core/precautions.hpp"
#include "core/reservation.hpp"
#include "core/retries.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

// More would only wait for the API server, holding GPUs that a more urgent task might want.
constexpr std::size_t kMostOffers = 24;
constexpr Seconds kOfferPatience{6};

Uid holder_for(const Uid& task, std::size_t offer) {
  return offer == 0 ? task : Uid(task.str() + "/" + std::to_string(offer));
}

}  // namespace

std::optional<Explanation> Admission::apply(TaskRecord& record, Alarm& alarm) {
  const Task& task = record.task;
  if (!task.status.reservation) record.launch.reservation_lost = false;
  update_holds(task.ref.uid);
  const auto overtaken = [&](const Assignment& offer) {
    return overtaken_by_fence(offer.grant, context_.fleet.ledger());
  };
  if (!record.launch.reserving && !context_.records.task_agenda.busy(task.ref.uid) &&
      std::ranges::any_of(record.launch.offers, overtaken)) {
    withdraw(task.ref.uid);
  }
  if (!record.launch.offers.empty() && alarm.reached(record.offer_due)) {
    context_.records.task_agenda.forget(task.ref.uid);
    refuse(record,
           {RefusalKind::Unanswered,
            "the API server is slow to answer, as when an admission webhook hangs"},
           kOfferPatience);
  }
  if (!record.launch.offers.empty() || record.launch.reservation_lost) return std::nullopt;
  auto obstacle = find_obstacle(record, alarm);
  if (!obstacle && alarm.reached(next_attempt_at(task.status))) return enqueue(record, alarm);
  withdraw(task.ref.uid);
  return obstacle;
}

std::optional<Explanation> Admission::find_obstacle(TaskRecord& record, Alarm& alarm) {
  const Task& task = record.task;
  const auto& refusals = record.refusals;
  if (auto missing = missing_configuration(task)) return missing;
  if (auto turn = context_.records.turns.obstacle(task, context_.fleet.ledger())) return turn;
  // A reservation that is already held may start, or it would be held for ever.
  if (context_.policy.paused && !task.status.reservation) {
    return Explanation{"Paused",
                       "An administrator has paused admission, so nothing new is granted."};
  }
  if (refusals && !alarm.reached(refusals->until)) return refusals->why;

  const Explanation* stall = refusals && refusals->kind == RefusalKind::Unanswered
                                 ? &refusals->why
                                 : lookup(stalled_, task.ref.ns);
  if (!stall || record.dry_run_took || task.work->reserving) return std::nullopt;
  record.launch.dry_run_due = true;
  return *stall;
}

void Admission::refuse(TaskRecord& record, const Refusal& refusal, Seconds took) {
  const Task& task = record.task;
  const Time now = time_on(context_.loop);
  const bool first_silence = refusal.kind == RefusalKind::Unanswered &&
                             !(record.refusals && record.refusals->kind == refusal.kind);
  record.refusals = Refusals::after(record.refusals, refusal, now);
  record.dry_run_took.reset();
  record.launch.name_taken = refusal.kind == RefusalKind::NameTaken;
  if (record.refusals->are_final(now)) {
    record.launch.rejection =
        "The API server refuses this pod. Correct spec.template and submit the task again: " +
        excerpt(refusal.message);
  }
  if (refusal.kind == RefusalKind::TooManyPods) {
    remove_finished_pods(task, record.launch.offers.size());
  }
  if (first_silence && took > Seconds(1) &&
      stalled_.emplace(task.ref.ns, record.refusals->why).second) {
    mark_tasks_in(task.ref.ns);
  }
  // Safe even if the pod was created after all: it is gated, and with no offer it is withdrawn.
  withdraw(task.ref.uid);
}

void Admission::pass_dry_run(TaskRecord& record, Seconds took) {
  record.dry_run_took = took;
  if (took <= Seconds(1) && stalled_.erase(record.task.ref.ns) > 0)
    mark_tasks_in(record.task.ref.ns);
}

// A webhook that is slow but does answer gets its time.
void Admission::extend_offer(TaskRecord& record) const {
  record.offer_due =
      time_on(context_.loop) + kOfferPatience + 2 * record.dry_run_took.value_or(Seconds(0));
}

void Admission::mark_tasks_in(const std::string& ns) {
  for (const auto& [uid, record] : context_.records.tasks) {
    if (record.task.ref.ns == ns && !is_final(record.task.status.phase)) {
      context_.records.task_agenda.mark(uid);
    }
  }
}

// The task's own go first, and then the oldest of its namespace.
void Admission::remove_finished_pods(const Task& task, std::size_t count) {
  std::map<std::pair<bool, Version>, Custody*> finished;
  for (auto& [uid, record] : context_.records.workers) {
    const Worker& worker = record.custody.worker;
    if (record.custody.discharged && worker.ref.ns == task.ref.ns &&
        worker.presence == Worker::Presence::Present) {
      finished[{record.task != task.ref.uid, worker.pod->version}] = &record.custody;
    }
  }
  for (auto entry = finished.begin(); entry != finished.end() && count > 0; ++entry, --count) {
    entry->second->unwanted = true;
    context_.records.worker_agenda.mark(entry->second->worker.ref.uid);
  }
}

std::optional<Explanation> Admission::enqueue(TaskRecord& record, Alarm& alarm) {
  const Task& task = record.task;
  Needs needs = task.work->needs;
  if (context_.policy.passthrough) {
    // What it has reserved already counts against its namespace's limit.
    if (task.status.reservation) needs.load.gpus = 0;
    return queue_up(task, task.priority, needs);
  }

  if (!task.work->volume_claims.empty()) with_claims_.insert(task.ref.uid);
  if (auto missing = context_.volumes.restrict(task, needs)) {
    dequeue(task.ref.uid);
    return missing;
  }
  avoid_refused_nodes(task.status, needs, alarm);
  if (!task.status.reservation) return queue_up(task, task.priority, needs);

  // Its GPUs stand idle meanwhile, so it goes first, and waits for nothing but other workers.
  const auto more = needs_beyond(task.status.reservation->grant, needs, context_.fleet);
  auto why = more ? queue_up(task, Queue::kFirst, *more) : std::nullopt;
  if (more && (!why || queue_.attainable(task.ref.uid))) return why;
  record.launch.reservation_lost = true;
  withdraw(task.ref.uid);
  return std::nullopt;
}

std::optional<Explanation> Admission::queue_up(const Task& task, int priority, const Needs& needs) {
  const std::string tenant = context_.fleet.shares().empty() ? "" : task.ref.ns;
  if (queue_.put(Seniority::of(task), priority, needs, tenant)) pass_due_ = true;
  const Explanation* why = queue_.why(task.ref.uid);
  return why ? std::optional(*why) : std::nullopt;
}

void Admission::dequeue(const Uid& task) {
  if (queue_.remove(task)) pass_due_ = true;
}

void Admission::withdraw(const Uid& task) {
  with_claims_.erase(task);
  dequeue(task);
  if (offers_.erase(task) > 0) pass_due_ = true;
  if (TaskRecord* record = lookup(context_.records.tasks, task)) record->launch.offers.clear();
  update_holds(task);
}

// A task's own holds are for its offers or its reservation. Its workers have theirs.
void Admission::update_holds(const Uid& task) {
  std::size_t count = 0;
  if (const TaskRecord* record = lookup(context_.records.tasks, task)) {
    const Ref& ref = record->task.ref;
    const Work& work = *record->task.work;
    const auto hold = [&](const Grant& grant, bool reserved, bool growing) {
      set_hold(holder_for(task, count++), Hold{.task = ref,
                                               .turn = Turn(ref, work.owner),
                                               .grant = grant,
                                               .reserved = reserved,
                                               .growing = growing});
    };
    for (const Assignment& offer : record->launch.offers)
      hold(offer.grant, record->launch.reserving, false);
    if (const auto& reservation = record->task.status.reservation; reservation && count == 0) {
      hold(reservation->grant, true, !work.reserving && !record->launch.reservation_lost);
    }
  }
  for (; context_.fleet.ledger().find(holder_for(task, count)); ++count) {
    set_hold(holder_for(task, count), std::nullopt);
  }
}

void Admission::set_hold(const Uid& holder, std::optional<Hold> hold) {
  Fleet& fleet = context_.fleet;
  const Hold* before = fleet.ledger().find(holder);
  if (before ? hold == *before : !hold) return;

  // Everyone in line names a fence, but only the first can be waiting for the hold itself.
  const auto fence_of = [](const Hold* each) {
    return each ? std::pair(each->fenced, each->counted) : std::pair(false, false);
  };
  const bool fence_changed = fence_of(before) != fence_of(hold ? &*hold : nullptr);
  const std::size_t affected = fence_changed ? std::numeric_limits<std::size_t>::max() : 1;
  for (const Uid& task :
       context_.records.turns.waiting_for(hold ? hold->turn : before->turn, affected)) {
    context_.records.task_agenda.mark(task);
  }
  // Pods may be on their way to this node, or keeping off it.
  if (fence_changed) {
    for (const std::string& node : {(hold ? *hold : *before).grant.node, std::string()}) {
      for (const Hold* other : fleet.ledger().usage(node)) {
        context_.records.mark_workers_of(other->task.uid);
      }
    }
  }
  const std::string ns = (hold ? *hold : *before).task.ns;
  if (hold) {
    fleet.hold(holder, std::move(*hold));
  } else {
    fleet.release(holder);
  }
  recent_use_.set_held(ns, fleet.ledger().holdings(ns).gpus, context_.loop.wall_time());
  pass_due_ = true;
}

void Admission::discharge(const WorkerRecord& worker) {
  const Uid& holder = worker.custody.worker.ref.uid;
  if (!context_.fleet.ledger().find(holder)) return;
  if (worker.proven_at) vacated_[worker.node] = *worker.proven_at;
  set_hold(holder, std::nullopt);
}

void Admission::claims_changed() {
  for (const Uid& task : with_claims_) context_.records.task_agenda.mark(task);
}

void Admission::recall_recent_use() {
  const kube::WallTime now = context_.loop.wall_time();
  for (const auto& [uid, record] : context_.records.tasks) {
    for (const Attempt& attempt : record.task.status.attempts) {
      recent_use_.add_past(record.task.ref.ns, attempt.grant.load.gpus, attempt.granted_at,
                           attempt.evidence ? attempt.evidence->at : now, now);
    }
  }
}

bool Admission::schedule() {
  if (!std::exchange(pass_due_, false)) return false;
  const auto use_of = [this](const std::string& ns) {
    const GpuShare* share = lookup(context_.fleet.shares(), ns);
    return recent_use_.weighted(ns, share ? share->weight : 1, context_.loop.wall_time());
  };
  queue_.schedule(
      context_.fleet, kMostOffers - offers_.size(),
      {.granted = std::bind_front(&Admission::offer, this),
       .explained = [this](const Uid& task) { context_.records.task_agenda.mark(task); },
       .use_of = use_of});
  vacated_.clear();
  return true;
}

void Admission::offer(const Uid& uid, std::vector<Grant> grants) {
  TaskRecord& record = context_.records.tasks.at(uid);
  const Task& task = record.task;
  const Fleet& fleet = context_.fleet;
  context_.records.task_agenda.mark(uid);
  pass_due_ = true;  // If no offer comes of it, its place among the offers is free again.
  if (context_.policy.passthrough) {
    grants[0].load = task.work->needs.load;
  } else if (const auto& reservation = task.status.reservation) {
    if (!needs_beyond(reservation->grant, task.work->needs, fleet)) return;
    grants[0] = extended(reservation->grant, grants[0]);
  }

  const Load reserved = fleet.ledger().holdings(task.ref.ns).reserved;
  if (!task.status.reservation && (task.work->reserving || reserved != Load{})) {
    Load wanted;
    for (const Grant& grant : grants) wanted += grant.load;
    if (const auto refusal = context_.quotas.check(task.ref.ns, wanted, reserved)) {
      return refuse(record, *refusal, Seconds(0));
    }
  }

  extend_offer(record);
  Launch& launch = record.launch;
  launch.pods.clear();
  launch.sought = {};
  launch.reserving = task.work->reserving.has_value();
  record.room_made_at.reset();
  for (Grant& grant : grants) {
    if (const kube::Instant* vacated = lookup(vacated_, grant.node)) record.room_made_at = *vacated;
    const Node* node = fleet.node(grant.node);
    launch.offers.push_back({.task = task.ref,
                             .attempt = next_attempt(task.status),
                             .owner = task.work->owner,
                             .grant = std::move(grant),
                             .machine = node ? node->machine : Machine{},
                             .member = static_cast<int>(launch.offers.size())});
  }
  offers_.insert(uid);
  update_holds(uid);
}

}  // namespace taskworker
