#include "controller/admission.hpp"

#include <limits>

#include "core/outcome.hpp"

namespace taskworker {
namespace {

// More would only wait for the API server, holding GPUs that a more urgent task might want.
constexpr std::size_t kMostOffers = 24;

}  // namespace

std::optional<Explanation> Admission::apply(TaskRecord& record, Alarm& alarm) {
  if (record.launch.offer) return std::nullopt;
  const Task& task = record.task;
  auto obstacle = context_.records.turns.obstacle(task, context_.fleet.ledger());
  if (!obstacle && record.refusal && !alarm.reached(record.refusal->until)) {
    obstacle = record.refusal->why;
  }
  if (!obstacle && alarm.reached(next_attempt_at(task.status))) return enqueue(record, alarm);
  withdraw(task.ref.uid);
  return obstacle;
}

std::optional<Explanation> Admission::enqueue(const TaskRecord& record, Alarm& alarm) {
  const Task& task = record.task;
  const Uid& uid = task.ref.uid;
  Needs needs = task.work->needs;
  if (!task.work->volume_claims.empty()) with_claims_.insert(uid);
  if (auto missing = context_.volumes.restrict(task, needs)) {
    if (queue_.remove(uid)) pass_due_ = true;
    return missing;
  }
  avoid_refused_nodes(task.status, needs, alarm);
  if (queue_.put(Seniority::of(task), task.priority, needs)) pass_due_ = true;
  const Explanation* why = queue_.why(uid);
  return why ? std::optional(*why) : std::nullopt;
}

void Admission::withdraw(const Uid& task) {
  with_claims_.erase(task);
  if (queue_.remove(task)) pass_due_ = true;
  if (offers_.erase(task) == 0) return;
  if (TaskRecord* record = lookup(context_.records.tasks, task)) record->launch.offer.reset();
  set_hold(task, std::nullopt);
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
  if (hold) {
    fleet.hold(holder, std::move(*hold));
  } else {
    fleet.release(holder);
  }
  pass_due_ = true;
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
  return true;
}

void Admission::offer(const Uid& task, Grant grant) {
  TaskRecord& record = context_.records.tasks.at(task);
  const Ref& ref = record.task.ref;
  const std::string& owner = record.task.work->owner;
  const auto& attempts = record.task.status.attempts;
  const Node* node = context_.fleet.node(grant.node);

  set_hold(task, Hold{ref, Turn(ref, owner), grant});
  record.launch.offer = {.task = ref,
                         .attempt = attempts.empty() ? 1 : attempts.back().number + 1,
                         .owner = owner,
                         .grant = std::move(grant),
                         .machine = node ? node->machine : Machine{}};
  offers_.insert(task);
  context_.records.task_agenda.mark(task);
}

}  // namespace taskworker
