#include "core/lifecycle.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/conditions.hpp"
#include "core/names.hpp"
#include "core/outcome.hpp"
#include "core/progress.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

struct Standing {
  Phase phase;
  Explanation why;
};

void charge(TaskStatus& status, const Grant& grant, Time from, Time until) {
  status.gpu_seconds += grant.load.gpus * std::max(Seconds(0), until - from).count();
}

// How a task with no unsettled attempt ends, if it does.
std::optional<Standing> ending(const Situation& situation, const TaskStatus& status, Alarm& alarm) {
  const Task& task = situation.task;
  const Work& work = *task.work;
  const Attempt* last = status.attempts.empty() ? nullptr : &status.attempts.back();
  if (last && !last->failure) {
    return Standing{Phase::Succeeded,
                    {"Succeeded", "The worker exited with code 0, and its processes are gone."}};
  }
  if (const auto stop = ordered_stop(task, alarm.now())) {
    return Standing{stop->cause == Stop::Cause::SpecChanged ? Phase::Failed : Phase::Cancelled,
                    {std::string(name_of(stop->cause)), stop->message}};
  }
  if (last && failures(status) > work.retries) return Standing{Phase::Failed, *last->failure};
  if (const auto& problem = work.problem ? work.problem : situation.launch.rejection) {
    return Standing{Phase::Failed, {"InvalidSpec", *problem}};
  }
  if (const auto& reservation = status.reservation; reservation && reservation->expires_at) {
    if (!work.reserving || !alarm.reached(*reservation->expires_at)) return std::nullopt;
    return Standing{Phase::Failed,
                    {"ReservationExpired", "No template was set within spec.reservation.seconds."}};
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

std::optional<Standing> under_way(const Attempt& attempt, const Custody& custody) {
  const Verdict& verdict = custody.verdict;
  // One read tells more, and a write now would only hold up the one that follows it.
  if (verdict.state == Verdict::State::Unchecked || verdict.awaits_only_reading())
    return std::nullopt;
  if (verdict.state == Verdict::State::Uncertain) return Standing{Phase::Fenced, verdict.why};
  if (attempt.stop || attempt.exit || verdict.state == Verdict::State::Stopping) {
    return Standing{Phase::Settling,
                    {attempt.stop ? std::string(name_of(attempt.stop->cause)) : "WorkerExited",
                     "Waiting for proof that the worker's processes are gone."}};
  }
  const std::string place =
      fmt::format("Pod {} has {}.", attempt.pod_name, describe(attempt.grant));
  if (attempt.started_at) return Standing{Phase::Running, {"Running", place}};
  const auto& pod = custody.worker.pod;
  const auto trouble = pod ? start_trouble(*pod) : std::nullopt;
  return Standing{Phase::Starting, trouble.value_or(Explanation{"Granted", place})};
}

// Whether the reservation in status is the first write of this leader's offer.
bool proposed_by_us(const Situation& situation) {
  const auto& reservation = situation.task.status.reservation;
  const Launch& launch = situation.launch;
  return reservation && !reservation->expires_at && launch.reserving && launch.offer &&
         launch.offer->grant == reservation->grant;
}

void end_reservation(TaskStatus& status, Time now) {
  const auto ended = std::exchange(status.reservation, std::nullopt);
  if (ended && ended->expires_at && status.allocation) {
    charge(status, ended->grant, status.allocation->granted_at, now);
  }
}

// A reservation is committed as an attempt is, with its first write in place of the gated pod.
std::optional<Standing> follow_reservation(const Situation& situation, TaskStatus& status,
                                           Time now) {
  const Launch& launch = situation.launch;
  const auto& length = situation.task.work->reserving;
  auto& reservation = status.reservation;
  if (!reservation) {
    if (!launch.offer || !launch.reserving) return std::nullopt;
    reservation = {launch.offer->grant};
  } else if (proposed_by_us(situation)) {
    if (length && launch.confirmed_at == situation.task.version) {
      reservation->expires_at = now + *length + Seconds(1);
      status.allocation = {reservation->grant, now};
    }
  } else if (!reservation->expires_at || launch.reservation_lost) {
    const bool was_held = reservation->expires_at.has_value();
    end_reservation(status, now);
    if (!was_held) return Standing{Phase::Queued, {"Reserving", "The reservation is being made."}};
    return Standing{Phase::Queued,
                    {"ReservationLost",
                     "The reserved node cannot run this template now, so the task queues afresh."}};
  }
  if (!reservation->expires_at)
    return Standing{Phase::Queued, {"Reserving", "The reservation is being made."}};
  const Explanation held{
      "Reserved", fmt::format("It holds {}. Set spec.template to start, or spec.cancel to let go.",
                              describe(reservation->grant))};
  return Standing{Phase::Reserved, situation.waiting.value_or(held)};
}

std::optional<Standing> between_attempts(const Situation& situation, TaskStatus& status,
                                         Alarm& alarm) {
  if (auto end = ending(situation, status, alarm)) {
    end_reservation(status, alarm.now());
    return end;
  }
  if (auto reserved = follow_reservation(situation, status, alarm.now())) return reserved;
  if (situation.waiting) return Standing{Phase::Queued, *situation.waiting};
  if (status.phase == Phase::Queued || status.attempts.empty()) return std::nullopt;
  const Attempt& last = status.attempts.back();
  return Standing{Phase::Queued,
                  {withdrawn(last) ? "Requeued" : "Retrying",
                   fmt::format("Attempt {} has settled, and another will follow. {}", last.number,
                               last.failure ? last.failure->message : "")}};
}

void follow_worker(const Situation& situation, TaskStatus& status, Alarm& alarm) {
  const Task& task = situation.task;
  const Worker& worker = situation.current->worker;
  if (!unsettled_attempt(status)) {
    const Launch& launch = situation.launch;
    const bool committed = launch.pod == worker.ref.uid && launch.confirmed;
    const Attempt& opened =
        status.attempts.emplace_back(open_attempt(task, worker, committed, alarm.now()));
    if (committed) {
      end_reservation(status, alarm.now());
      status.allocation = {opened.grant, opened.granted_at};
    }
    status.phase = Phase::Starting;
  }
  Attempt& attempt = status.attempts.back();
  advance(attempt, task, worker, situation.current->verdict, situation.node, alarm);
  status.result = completed(attempt) ? attempt.report.result : std::nullopt;
  if (const auto& why = situation.current->outdated; why && !attempt.stop && !attempt.evidence) {
    attempt.stop = {Stop::Cause::Unschedulable, *why, alarm.now()};
  }
  if (auto& allocation = status.allocation; allocation && allocation->grant.node.empty()) {
    allocation->grant.node = attempt.grant.node;
  }
  if (!attempt.evidence) return;
  charge(status, attempt.grant, attempt.granted_at, attempt.evidence->at);
  prune_attempts(status);
}

TaskStatus next_status(const Situation& situation, Alarm& alarm) {
  const Task& task = situation.task;
  TaskStatus status = task.status;
  if (situation.current) follow_worker(situation, status, alarm);

  std::optional<Standing> standing;
  if (const Attempt* attempt = unsettled_attempt(status); !attempt) {
    standing = between_attempts(situation, status, alarm);
  } else if (situation.current) {
    standing = under_way(*attempt, *situation.current);
  }
  if (!standing) return task.status;

  status.phase = standing->phase;
  status.why = std::move(standing->why);
  status.requested_gpus = task.work->needs.demand.gpus;
  if (status.spec_hash.empty()) status.spec_hash = task.work->hash;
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
  if (task.guarded) return {TaskStep::Release};
  // The status is all that says where an unpublished result is.
  const auto& done_at = task.work->staging ? task.status.receipt_at : task.status.finished_at;
  const bool expired = task.ttl && done_at && alarm.elapsed(*done_at, *task.ttl);
  return {expired && !task.deleting ? TaskStep::Delete : TaskStep::None};
}

bool needs_guard(const Task& task) {
  return !task.deleting && (!task.guarded || !task.sequence_stored);
}

// The cache can lack a pod that another leader made, or that lost its label. It would keep its
// name, and if someone else lifted its gate it would run on after its task had ended.
bool pod_may_be_hidden(const Situation& situation, Phase next) {
  const Task& task = situation.task;
  const Launch& launch = situation.launch;
  if (situation.current || !task.sequence_stored) return false;
  return launch.name_taken || (is_final(next) && launch.sought != next_attempt(task.status));
}

}  // namespace

int next_attempt(const TaskStatus& status) {
  return status.attempts.empty() ? 1 : status.attempts.back().number + 1;
}

const Attempt* unsettled_attempt(const TaskStatus& status) {
  const bool open = !status.attempts.empty() && !status.attempts.back().evidence;
  return open ? &status.attempts.back() : nullptr;
}

bool wants_grant(const Situation& situation, Alarm& alarm) {
  const TaskStatus& status = situation.task.status;
  const Launch& launch = situation.launch;
  const bool reserving = situation.task.work->reserving.has_value();
  if (launch.offer && launch.reserving != reserving) return false;
  if (const auto& reservation = status.reservation) {
    const bool starting = reservation->expires_at && !reserving;
    if (!starting && !proposed_by_us(situation)) return false;
  }
  return !is_final(status.phase) && !situation.current && !unsettled_attempt(status) &&
         !ending(situation, status, alarm);
}

Decision decide(const Situation& situation, Alarm& alarm) {
  const Task& task = situation.task;
  const Launch& launch = situation.launch;
  if (is_final(task.status.phase)) return after_the_end(situation, alarm);

  TaskStatus status = next_status(situation, alarm);
  if (needs_guard(task) && !is_final(status.phase)) return {TaskStep::Guard};
  if (pod_may_be_hidden(situation, status.phase)) return {TaskStep::FindPod};
  if (launch.offer && !launch.reserving) return {TaskStep::CreatePod};
  if (proposed_by_us(situation) && launch.confirmed_at != task.version) {
    return {TaskStep::ConfirmLeadership};
  }

  const bool own_pod = situation.current && situation.current->worker.ref.uid == launch.pod;
  if (own_pod && !launch.confirmed) return {TaskStep::ConfirmLeadership};
  if (status == task.status) return {};

  // A task that has to wait hears of a misspelt field now, and not when its turn comes.
  const bool first_wait = status.phase == Phase::Queued && task.status.why.reason.empty();
  if (first_wait && !launch.template_checked && !task.work->reserving)
    return {TaskStep::CheckTemplate};
  return {TaskStep::WriteStatus, std::move(status)};
}

}  // namespace taskworker
