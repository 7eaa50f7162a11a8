#include "core/lifecycle.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/attempt_status.hpp"
#include "core/conditions.hpp"
#include "core/names.hpp"
#include "core/outcome.hpp"
#include "core/progress.hpp"
#include "core/retries.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

// How a task with no unsettled attempt ends, if it does.
std::optional<Standing> ending(const Situation& situation, const TaskStatus& status, Alarm& alarm) {
  const Task& task = situation.task;
  const Work& work = *task.work;
  const Gang last = latest_gang(status);
  const Attempt* failed = culprit(last);
  if (!last.empty() && !failed) {
    return Standing{Phase::Succeeded,
                    {"Succeeded", "The worker exited with code 0, and its processes are gone."}};
  }
  if (task.restored) {
    return Standing{Phase::Failed,
                    {"Restored",
                     "This is a copy of a task that may have run, as from a backup, so it is not "
                     "run. To run it anew, submit it without its taskworker.dev annotations."}};
  }
  if (const auto stop = ordered_stop(task, alarm.now())) {
    return Standing{stop->cause == Stop::Cause::SpecChanged ? Phase::Failed : Phase::Cancelled,
                    {std::string(name_of(stop->cause)), stop->message}};
  }
  if (failed && failures(status) > work.retries) {
    return Standing{Phase::Failed, attributed(*failed->failure, *failed, last)};
  }
  if (const auto& problem = work.problem ? work.problem : situation.launch.rejection) {
    return Standing{Phase::Failed, {"InvalidSpec", *problem}};
  }
  if (const auto& reservation = status.reservation; reservation && reservation->expires_at) {
    if (!work.reserving || !alarm.reached(*reservation->expires_at)) return std::nullopt;
    return Standing{Phase::Failed,
                    {"ReservationExpired", "No template was set before the reservation expired."}};
  }
  const auto& limit = work.timeouts.queue;
  if (work.reserving && situation.waiting && !limit) {
    return Standing{
        Phase::Failed,
        {situation.waiting->reason,
         "Nothing was reserved; set spec.timeouts.queueSeconds to let a reservation wait. " +
             situation.waiting->message}};
  }
  if (!limit || !alarm.elapsed(queued_since(task, status), *limit)) return std::nullopt;
  return Standing{
      Phase::Failed,
      {"QueueTimeout",
       fmt::format("It was not granted within spec.timeouts.queueSeconds ({} s).{}{}",
                   limit->count(), status.why.message.empty() ? "" : " ", status.why.message)}};
}

// Whether the reservation in status is the first write of this leader's offer.
bool proposed_by_us(const Situation& situation) {
  const auto& reservation = situation.task.status.reservation;
  const Launch& launch = situation.launch;
  return reservation && !reservation->expires_at && launch.reserving && !launch.offers.empty() &&
         launch.offers.front().grant == reservation->grant;
}

void end_reservation(TaskStatus& status, Time now) {
  const auto ended = std::exchange(status.reservation, std::nullopt);
  if (ended && ended->expires_at && status.allocation) {
    charge(status, ended->grant, status.allocation->granted_at, now);
    status.reservation_ended_at = now;
  }
}

Standing being_reserved() {
  return {Phase::Queued, {"Reserving", "The reservation is being made."}};
}

// A reservation is committed as an attempt is, with its first write in place of the gated pod.
std::optional<Standing> follow_reservation(const Situation& situation, TaskStatus& status,
                                           Alarm& alarm) {
  const Launch& launch = situation.launch;
  const auto& length = situation.task.work->reserving;
  const Time now = alarm.now();
  auto& reservation = status.reservation;
  if (!reservation) {
    if (launch.offers.empty() || !launch.reserving) return std::nullopt;
    reservation = {launch.offers.front().grant};
  } else if (proposed_by_us(situation)) {
    if (length && launch.confirmed_at == situation.task.version) {
      reservation->expires_at = now + std::min(*length, situation.max_reservation) + Seconds(1);
      status.allocation = {reservation->grant, now};
    }
  } else if (!reservation->expires_at || launch.reservation_lost ||
             (situation.waiting && alarm.reached(*reservation->expires_at))) {
    const bool was_held = reservation->expires_at.has_value();
    end_reservation(status, now);
    if (!was_held) return being_reserved();
    return Standing{Phase::Queued,
                    {"ReservationLost",
                     "The reserved node cannot run this template now, so the task queues afresh."}};
  }
  if (!reservation->expires_at) return being_reserved();
  const bool shortened = length && status.allocation &&
                         *reservation->expires_at <= status.allocation->granted_at + *length;
  const Explanation held{
      "Reserved",
      fmt::format("It holds {}{}. Set spec.template to start, or spec.cancel to let go.",
                  describe(reservation->grant),
                  shortened ? ", for as long as this cluster allows" : "")};
  return Standing{Phase::Reserved, situation.waiting.value_or(held)};
}

std::optional<Standing> between_attempts(const Situation& situation, TaskStatus& status,
                                         Alarm& alarm) {
  if (auto end = ending(situation, status, alarm)) {
    end_reservation(status, alarm.now());
    return end;
  }
  if (auto reserved = follow_reservation(situation, status, alarm)) return reserved;
  if (situation.waiting) return Standing{Phase::Queued, *situation.waiting};
  if (status.phase == Phase::Queued || status.attempts.empty()) return std::nullopt;
  const Gang last = latest_gang(status);
  const Attempt* failed = culprit(last);
  return Standing{
      Phase::Queued,
      {withdrawn(last) ? "Requeued" : "Retrying",
       fmt::format("Attempt {} has settled, and another will follow. {}", last.front().number,
                   failed ? attributed(*failed->failure, *failed, last).message : "")}};
}

// Whether this leader is still creating the pods of a gang, and nothing has touched those so far.
bool assembling(const Situation& situation) {
  const auto untouched = [](const Member& member) {
    const Worker& worker = member.custody->worker;
    return worker.presence == Worker::Presence::Present && worker.pod->gated &&
           !worker.pod->deletion;
  };
  return !situation.launch.offers.empty() && !has_unsettled_attempt(situation.task.status) &&
         all_ours(situation) && std::ranges::all_of(situation.current, untouched);
}

TaskStatus next_status(const Situation& situation, Alarm& alarm) {
  const Task& task = situation.task;
  TaskStatus status = task.status;
  if (!situation.current.empty()) {
    if (assembling(situation)) return status;
    if (!has_unsettled_attempt(status) && open_gang(situation, status, alarm.now())) {
      end_reservation(status, alarm.now());
      status.allocation = allocation_of(latest_gang(status));
    }
    follow_gang(situation, status, alarm);
  }

  std::optional<Standing> standing = has_unsettled_attempt(status)
                                         ? under_way(situation, status)
                                         : between_attempts(situation, status, alarm);
  if (!standing) return task.status;

  status.phase = standing->phase;
  status.why = std::move(standing->why);
  if (status.spec_hash.empty()) {
    status.spec_hash = task.work->hash;
    status.requested_gpus = task.work->needs.demand.gpus;
  }
  if (is_final(status.phase)) status.finished_at = alarm.now();
  update_conditions(status, task, alarm.now());
  return status;
}

Decision after_the_end(const Situation& situation, Alarm& alarm) {
  const Task& task = situation.task;
  if (task.receipt) {
    TaskStatus status = task.status;
    if (!status.receipt_at) status.receipt_at = alarm.now();
    update_conditions(status, task, alarm.now());
    if (status != task.status) return {TaskStep::WriteStatus, std::move(status)};
  }
  if (situation.workers_remain) return {};
  if (task.guarded)
    return {situation.state_to_discard ? TaskStep::DiscardState : TaskStep::Release};
  // The status is all that says where an unpublished result is.
  const auto& done_at = task.work->staging ? task.status.receipt_at : task.status.finished_at;
  const bool expired = task.ttl && done_at && alarm.elapsed(*done_at, *task.ttl);
  return {expired && !task.deleting ? TaskStep::Delete : TaskStep::None};
}

// Only where the flags that it was first seen with are not on record.
bool size_has_changed(const Task& task) {
  return !task.status.spec_hash.empty() && !task.work->problem &&
         task.status.requested_gpus != task.work->needs.demand.gpus;
}

bool needs_guard(const Task& task) {
  if (task.deleting || task.restored) return false;
  return !task.guarded || !task.sequence_stored || (task.provisional && !size_has_changed(task));
}

// The cache can lack a pod that another leader made, or that lost its label. It would keep its
// name, and if someone else lifted its gate it would run on after its task had ended.
std::optional<Launch::Search> search_due(const Situation& situation, Phase next) {
  const Task& task = situation.task;
  const Launch& launch = situation.launch;
  const auto& current = situation.current;
  const int nodes = task.work->needs.nodes;
  if (!task.sequence_stored || has_unsettled_attempt(task.status)) return std::nullopt;
  const bool due = current.empty() ? launch.name_taken || is_final(next)
                                   : std::ssize(current) < nodes && !assembling(situation);
  if (!due) return std::nullopt;
  const int attempt = current.empty() ? next_attempt(task.status)
                                      : current.front().custody->worker.assignment.attempt;
  const int members = launch.sought.attempt == attempt ? launch.sought.members : 0;
  return members < nodes ? std::optional(Launch::Search{attempt, members}) : std::nullopt;
}

}  // namespace

bool has_unsettled_attempt(const TaskStatus& status) { return !settled(latest_gang(status)); }

std::optional<Explanation> missing_configuration(const Task& task) {
  std::optional<std::string> missing = task.work->missing;
  if (!missing && size_has_changed(task)) {
    missing = fmt::format("it asked for {} when it was first seen; restore the --site of that time",
                          counted(task.status.requested_gpus, "GPU"));
  }
  if (!missing) return std::nullopt;
  return Explanation{"ConfigurationMissing", "It waits for an administrator: " + *missing + "."};
}

bool wants_grant(const Situation& situation, Alarm& alarm) {
  const TaskStatus& status = situation.task.status;
  const Launch& launch = situation.launch;
  const bool reserving = situation.task.work->reserving.has_value();
  if (!launch.offers.empty() && launch.reserving != reserving) return false;
  if (const auto& reservation = status.reservation) {
    const bool starting = reservation->expires_at && !reserving;
    if (!starting && !proposed_by_us(situation)) return false;
  }
  return !is_final(status.phase) && (situation.current.empty() || assembling(situation)) &&
         !has_unsettled_attempt(status) && !ending(situation, status, alarm);
}

Decision decide(const Situation& situation, Alarm& alarm) {
  const Task& task = situation.task;
  const Launch& launch = situation.launch;
  if (is_final(task.status.phase)) return after_the_end(situation, alarm);

  TaskStatus status = next_status(situation, alarm);
  if (needs_guard(task) && !is_final(status.phase)) return {TaskStep::Guard};
  if (const auto search = search_due(situation, status.phase)) {
    return {.step = TaskStep::FindPod, .sought = *search};
  }
  if (!launch.offers.empty() && !launch.reserving) return {TaskStep::CreatePod};
  if (proposed_by_us(situation) && launch.confirmed_at != task.version) {
    return {TaskStep::ConfirmLeadership};
  }

  if (!situation.current.empty() && all_ours(situation) && !launch.confirmed) {
    return {TaskStep::ConfirmLeadership};
  }
  if (status == task.status) return {launch.dry_run_due ? TaskStep::CheckTemplate : TaskStep::None};

  // A task that has to wait hears of a misspelt field now, and not when its turn comes.
  const bool first_wait = status.phase == Phase::Queued && task.status.why.reason.empty();
  const bool checkable = !task.work->reserving && !task.work->missing && !launch.dry_run_due;
  if (first_wait && !launch.template_checked && checkable) return {TaskStep::CheckTemplate};
  return {TaskStep::WriteStatus, std::move(status)};
}

}  // namespace taskworker
