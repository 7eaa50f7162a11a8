#include "controller/admission.hpp"

#include <limits>

#include "core/outcome.hpp"
#include "core/precautions.hpp"
#include "core/reservation.hpp"

namespace taskworker {
namespace {

// More would only wait for the API server, holding GPUs that a more urgent task might want.
constexpr std::size_t kMostOffers = 24;

}  // namespace

std::optional<Explanation> Admission::apply(TaskRecord& record, Alarm& alarm) {
  const Task& task = record.task;
  if (!task.status.reservation) record.launch.reservation_lost = false;
  update_hold(task.ref.uid);
  if (const auto& offer = record.launch.offer;
      offer && !record.launch.reserving && !context_.records.task_agenda.busy(task.ref.uid) &&
      overtaken_by_fence(offer->grant, context_.fleet.ledger())) {
    withdraw(task.ref.uid);
  }
  if (record.launch.offer || record.launch.reservation_lost) return std::nullopt;
  auto obstacle = context_.records.turns.obstacle(task, context_.fleet.ledger());
  // A reservation that is already held may start, or it would be held for ever.
  if (!obstacle && context_.policy.paused && !task.status.reservation) {
    obstacle = {"Paused", "An administrator has paused admission, so nothing new is granted."};
  }
  if (!obstacle && record.refusal && !alarm.reached(record.refusal->until)) {
    obstacle = record.refusal->why;
  }
  if (!obstacle && alarm.reached(next_attempt_at(task.status))) return enqueue(record, alarm);
  withdraw(task.ref.uid);
  return obstacle;
}

std::optional<Explanation> Admission::enqueue(TaskRecord& record, Alarm& alarm) {
  const Task& task = record.task;
  Needs needs = task.work->needs;
  if (context_.policy.passthrough) return queue_up(task, task.priority, needs);

  if (!task.work->volume_claims.empty()) with_claims_.insert(task.ref.uid);
  if (auto missing = context_.volumes.restrict(task, needs)) {
    dequeue(task.ref.uid);
    return missing;
  }
  avoid_refused_nodes(task.status, needs, alarm);
  if (!task.status.reservation) return queue_up(task, task.priority, needs);

  // Its GPUs stand idle meanwhile, so it goes first, and waits for nothing but other workers.
  const auto more = needs_beyond(task.status.reservation->grant, needs, context_.fleet);
  auto why = more ? queue_up(task, std::numeric_limits<int>::max(), *more) : std::nullopt;
  if (more && (!why || queue_.attainable(task.ref.uid))) return why;
  record.launch.reservation_lost = true;
  withdraw(task.ref.uid);
  return std::nullopt;
}

std::optional<Explanation> Admission::queue_up(const Task& task, int priority, const Needs& needs) {
  if (queue_.put(Seniority::of(task), priority, needs)) pass_due_ = true;
  const Explanation* why = queue_.why(task.ref.uid);
  return why ? std::optional(*why) : std::nullopt;
}

void Admission::dequeue(const Uid& task) {
  if (queue_.remove(task)) pass_due_ = true;
}

void Admission::withdraw(const Uid& task) {
  with_claims_.erase(task);
  dequeue(task);
  offers_.erase(task);
  if (TaskRecord* record = lookup(context_.records.tasks, task)) record->launch.offer.reset();
  update_hold(task);
}

// A task's own hold is for its offer or its reservation. Its workers have theirs.
void Admission::update_hold(const Uid& task) {
  const TaskRecord* record = lookup(context_.records.tasks, task);
  if (!record) return set_hold(task, std::nullopt);
  const auto& offer = record->launch.offer;
  const auto& reservation = record->task.status.reservation;
  if (!offer && !reservation) return set_hold(task, std::nullopt);
  const Ref& ref = record->task.ref;
  const Work& work = *record->task.work;
  set_hold(task, Hold{.task = ref,
                      .turn = Turn(ref, work.owner),
                      .grant = offer ? offer->grant : reservation->grant,
                      .growing = !offer && !work.reserving && !record->launch.reservation_lost});
}

void Admission::set_hold(const Uid& holder, std::optional<Hold> hold) {
  Fleet& fleet = context_.fleet;
  const Hold* before = fleet.ledger().find(holder);
  if (before ? hold == *before : !hold) return;

  // Everyone in line names a fence, but only the first can be waiting for the hold itself.
  const bool fence_changed = (before && before->fenced) != (hold && hold->fenced);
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
  if (hold) {
    fleet.hold(holder, std::move(*hold));
  } else {
    fleet.release(holder);
  }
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

bool Admission::schedule() {
  if (!std::exchange(pass_due_, false)) return false;
  queue_.schedule(
      context_.fleet, kMostOffers - offers_.size(),
      {.granted = [this](const Uid& task, Grant grant) { offer(task, std::move(grant)); },
       .explained = [this](const Uid& task) { context_.records.task_agenda.mark(task); }});
  vacated_.clear();
  return true;
}

void Admission::offer(const Uid& uid, Grant grant) {
  TaskRecord& record = context_.records.tasks.at(uid);
  const Task& task = record.task;
  const Fleet& fleet = context_.fleet;
  context_.records.task_agenda.mark(uid);
  if (const auto& reservation = task.status.reservation; reservation && !grant.node.empty()) {
    if (!needs_beyond(reservation->grant, task.work->needs, fleet)) return;
    grant = extended(reservation->grant, grant);
  }

  Assignment offer{
      .task = task.ref, .attempt = next_attempt(task.status), .owner = task.work->owner};
  if (const Node* node = fleet.node(grant.node)) offer.machine = node->machine;
  const kube::Instant* vacated = lookup(vacated_, grant.node);
  record.room_made_at = vacated ? std::optional(*vacated) : std::nullopt;
  offer.grant = std::move(grant);
  record.launch.offer = std::move(offer);
  record.launch.reserving = task.work->reserving.has_value();
  offers_.insert(uid);
  update_hold(uid);
}

}  // namespace taskworker
