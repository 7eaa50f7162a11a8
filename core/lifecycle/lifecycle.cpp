#include "core/lifecycle/lifecycle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/lifecycle/attempt_status.hpp"
#include "core/lifecycle/conditions.hpp"
#include "core/lifecycle/outcome.hpp"
#include "core/lifecycle/progress.hpp"
#include "core/lifecycle/retries.hpp"
#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

// How a task with no unsettled attempt ends, if it does.
std::optional<PhaseAndReason> ending(const TaskView& view, const TaskStatus& status,
                                     RequeueAt& requeue) {
  const Task& task = view.state.task;
  const TaskSpec& spec = *task.spec;
  const Gang last = latest_gang(status);
  const Attempt* failed = culprit(last);
  if (!last.empty() && !failed) {
    return PhaseAndReason{
        Phase::Succeeded,
        {Reason::Succeeded, "The worker exited with code 0, and its processes are gone."}};
  }
  if (task.restored) {
    return PhaseAndReason{
        Phase::Failed,
        {Reason::Restored,
         "This is a copy of a task that may have run, as from a backup, so it is not "
         "run. To run it anew, submit it without its taskworker.dev annotations."}};
  }
  if (const auto stop = ordered_stop(task, requeue.now())) {
    return PhaseAndReason{stop->reason == Reason::SpecChanged ? Phase::Failed : Phase::Cancelled,
                          {stop->reason, stop->message}};
  }
  if (failed && failures(status) > spec.retries) {
    return PhaseAndReason{Phase::Failed, attributed(*failed->failure, *failed, last)};
  }
  const auto& refusals = view.state.refusals;
  const auto& known = spec.problem ? spec.problem : view.state.problem;
  if (const auto& problem = known || !refusals ? known : refusals->rejection) {
    return PhaseAndReason{Phase::Failed, {Reason::InvalidSpec, *problem}};
  }
  if (const auto& reservation = status.reservation; reservation && reservation->expires_at) {
    if (!spec.reserving || !requeue.reached(*reservation->expires_at)) return std::nullopt;
    return PhaseAndReason{
        Phase::Failed,
        {Reason::ReservationExpired, "No template was set before the reservation expired."}};
  }
  const auto& limit = spec.timeouts.queue;
  if (spec.reserving && view.waiting && view.waiting->reason != Reason::Preempting && !limit) {
    return PhaseAndReason{
        Phase::Failed,
        {view.waiting->reason,
         "Nothing was reserved; set spec.timeouts.queueSeconds to let a reservation wait. " +
             view.waiting->message}};
  }
  if (!limit || !requeue.elapsed(queued_since(task, status), *limit)) return std::nullopt;
  return PhaseAndReason{
      Phase::Failed,
      {Reason::QueueTimeout,
       fmt::format("It was not granted within spec.timeouts.queueSeconds ({} s).{}{}",
                   limit->count(), status.why.message.empty() ? "" : " ", status.why.message)}};
}

// Whether the reservation in status is the first write of this leader's offer.
bool proposed_by_us(const TaskView& view) {
  const auto& reservation = view.state.task.status.reservation;
  const auto* reserving = view.state.launch.in<Launch::Reserving>();
  return reservation && !reservation->expires_at && reserving &&
         reserving->offer->grant == reservation->grant;
}

// Whether we still led after that write, so that every successor finds it.
bool proposal_confirmed(const TaskView& view) {
  return view.state.launch.in<Launch::Reserving>()->confirmed_at == view.state.task.version;
}

void end_reservation(TaskStatus& status, Time now) {
  const auto ended = std::exchange(status.reservation, std::nullopt);
  if (ended && ended->expires_at && status.allocation) {
    charge(status, ended->grant, status.allocation->granted_at, now);
    status.reservation_ended_at = now;
  }
}

PhaseAndReason being_reserved() {
  return {Phase::Queued, {Reason::Reserving, "The reservation is being made."}};
}

// A reservation is committed as an attempt is, with its first write in place of the gated pod.
std::optional<PhaseAndReason> follow_reservation(const TaskView& view, TaskStatus& status,
                                                 RequeueAt& requeue) {
  const auto& length = view.state.task.spec->reserving;
  const Time now = requeue.now();
  auto& reservation = status.reservation;
  if (!reservation) {
    const auto* reserving = view.state.launch.in<Launch::Reserving>();
    if (!reserving) return std::nullopt;
    reservation = {reserving->offer->grant};
  } else if (proposed_by_us(view)) {
    if (length && proposal_confirmed(view)) {
      reservation->expires_at = now + std::min(*length, view.max_reservation) + Seconds(1);
      status.allocation = {reservation->grant, now};
    }
  } else if (!reservation->expires_at || view.state.reservation_lost ||
             (view.waiting && requeue.reached(*reservation->expires_at))) {
    const bool was_held = reservation->expires_at.has_value();
    end_reservation(status, now);
    if (!was_held) return being_reserved();
    return PhaseAndReason{
        Phase::Queued,
        {Reason::ReservationLost,
         "The reserved node cannot run this template now, so the task queues afresh."}};
  }
  if (!reservation->expires_at) return being_reserved();
  const bool shortened = length && status.allocation &&
                         *reservation->expires_at <= status.allocation->granted_at + *length;
  const Explanation held{
      Reason::Reserved,
      fmt::format("It holds {}{}. Set spec.template to start, or spec.cancel to let go.",
                  describe(reservation->grant),
                  shortened ? ", for as long as this cluster allows" : "")};
  return PhaseAndReason{Phase::Reserved, view.waiting.value_or(held)};
}

std::optional<PhaseAndReason> between_attempts(const TaskView& view, TaskStatus& status,
                                               RequeueAt& requeue) {
  if (auto end = ending(view, status, requeue)) {
    end_reservation(status, requeue.now());
    return end;
  }
  if (auto reserved = follow_reservation(view, status, requeue)) return reserved;
  if (view.waiting) return PhaseAndReason{Phase::Queued, *view.waiting};
  if (status.phase == Phase::Queued || status.attempts.empty()) return std::nullopt;
  const Gang last = latest_gang(status);
  const Attempt* failed = culprit(last);
  return PhaseAndReason{
      Phase::Queued,
      {withdrawn(last) || preempted(last) ? Reason::Requeued : Reason::Retrying,
       fmt::format("Attempt {} has settled, and another will follow. {}", last.front().number,
                   failed ? attributed(*failed->failure, *failed, last).message : "")}};
}

// Whether this leader is still creating the pods of a gang, and nothing has touched those so far.
bool assembling(const TaskView& view) {
  const auto untouched = [](const Member& member) {
    const Worker& worker = member.state->worker;
    return worker.presence == Worker::Presence::Present && worker.pod->gated &&
           !worker.pod->deletion;
  };
  return view.state.launch.in<Launch::Creating>() &&
         !has_unsettled_attempt(view.state.task.status) && all_ours(view) &&
         std::ranges::all_of(view.current, untouched);
}

void note_victims(const Nomination& nomination, std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 16;
  for (const std::string& victim : nomination.victims | std::views::take(kMostNamed)) {
    std::erase(names, victim);
    names.push_back(victim);
  }
  if (names.size() > kMostNamed) names.erase(names.begin(), names.end() - kMostNamed);
}

TaskStatus next_status(const TaskView& view, RequeueAt& requeue) {
  const Task& task = view.state.task;
  TaskStatus status = task.status;
  if (!view.current.empty()) {
    if (assembling(view)) return status;
    if (!has_unsettled_attempt(status) && open_gang(view, status, requeue.now())) {
      end_reservation(status, requeue.now());
      status.allocation = allocation_of(latest_gang(status));
    }
    follow_gang(view, status, requeue);
  }

  std::optional<PhaseAndReason> standing = has_unsettled_attempt(status)
                                               ? under_way(view, status)
                                               : between_attempts(view, status, requeue);
  if (!standing) return task.status;

  status.phase = standing->phase;
  status.blocked_by = std::move(standing->why.blocked_by);
  status.why = {std::move(standing->why.reason), std::move(standing->why.message)};
  const Gang last = latest_gang(status);
  const Attempt* failed = last.size() > 1 && settled(last) ? culprit(last) : nullptr;
  status.failed_member = failed ? std::optional(failed->member) : std::nullopt;
  if (view.state.nomination) note_victims(*view.state.nomination, status.preempted);
  if (status.spec_hash.empty()) {
    status.spec_hash = task.spec->hash;
    status.requested_gpus = task.spec->needs.demand.gpus;
  }
  if (is_final(status.phase)) status.finished_at = requeue.now();
  update_conditions(status, task, requeue.now());
  return status;
}

Decision after_the_end(const TaskView& view, RequeueAt& requeue) {
  const Task& task = view.state.task;
  if (task.receipt) {
    TaskStatus status = task.status;
    if (!status.receipt_at) status.receipt_at = requeue.now();
    update_conditions(status, task, requeue.now());
    if (status != task.status) return {TaskStep::WriteStatus, std::move(status)};
  }
  if (view.workers_remain) return {};
  if (task.has_finalizer)
    return {view.state_to_discard ? TaskStep::DiscardState : TaskStep::Release};
  // The status is all that says where an unpublished result is.
  const auto& done_at = task.spec->staging ? task.status.receipt_at : task.status.finished_at;
  const bool expired = task.ttl && done_at && requeue.elapsed(*done_at, *task.ttl);
  return {expired && !task.deleting ? TaskStep::Delete : TaskStep::None};
}

// Only where the flags that it was first seen with are not on record.
bool size_has_changed(const Task& task) {
  return !task.status.spec_hash.empty() && !task.spec->problem &&
         task.status.requested_gpus != task.spec->needs.demand.gpus;
}

bool needs_finalizer(const Task& task) {
  if (task.deleting || task.restored) return false;
  return !task.has_finalizer || !task.sequence_stored ||
         (task.provisional && !size_has_changed(task));
}

// The cache can lack a pod that another leader made, or that lost its label. It would keep its
// name, and if someone else lifted its gate it would run on after its task had ended.
std::optional<PodSearch> search_due(const TaskView& view, Phase next) {
  const Task& task = view.state.task;
  const auto& current = view.current;
  const int nodes = task.spec->needs.nodes;
  if (!task.sequence_stored || has_unsettled_attempt(task.status)) return std::nullopt;
  const bool due = current.empty() ? view.state.name_taken || is_final(next)
                                   : std::ssize(current) < nodes && !assembling(view);
  if (!due) return std::nullopt;
  const int attempt = current.empty() ? next_attempt(task.status)
                                      : current.front().state->worker.assignment.attempt;
  const int members = view.state.sought.attempt == attempt ? view.state.sought.members : 0;
  return members < nodes ? std::optional(PodSearch{attempt, members}) : std::nullopt;
}

}  // namespace

bool has_unsettled_attempt(const TaskStatus& status) { return !settled(latest_gang(status)); }

std::optional<Explanation> missing_configuration(const Task& task) {
  std::optional<std::string> missing = task.spec->missing;
  if (!missing && size_has_changed(task)) {
    missing = fmt::format("it asked for {} when it was first seen; restore the --site of that time",
                          counted(task.status.requested_gpus, "GPU"));
  }
  if (!missing) return std::nullopt;
  return Explanation{Reason::ConfigurationMissing,
                     "It waits for an administrator: " + *missing + "."};
}

bool wants_grant(const TaskView& view, RequeueAt& requeue) {
  const TaskStatus& status = view.state.task.status;
  const Launch& launch = view.state.launch;
  const bool reserving = view.state.task.spec->reserving.has_value();
  if (reserving ? launch.in<Launch::Creating>() != nullptr
                : launch.in<Launch::Reserving>() != nullptr)
    return false;
  if (const auto& reservation = status.reservation) {
    const bool starting = reservation->expires_at && !reserving;
    if (!starting && !proposed_by_us(view)) return false;
  }
  return !is_final(status.phase) && (view.current.empty() || assembling(view)) &&
         !has_unsettled_attempt(status) && !ending(view, status, requeue);
}

Decision decide(const TaskView& view, RequeueAt& requeue) {
  const Task& task = view.state.task;
  const Launch& launch = view.state.launch;
  if (is_final(task.status.phase)) return after_the_end(view, requeue);

  TaskStatus status = next_status(view, requeue);
  if (needs_finalizer(task) && !is_final(status.phase)) return {TaskStep::AddFinalizer};
  if (const auto search = search_due(view, status.phase)) {
    return {.step = TaskStep::FindPod, .sought = *search};
  }
  if (launch.in<Launch::Creating>()) return {TaskStep::CreatePod};
  if (proposed_by_us(view) && !proposal_confirmed(view)) {
    return {TaskStep::ConfirmLeadership};
  }

  if (launch.in<Launch::Confirming>() && all_ours(view)) {
    return {TaskStep::ConfirmLeadership};
  }

  // A task that has to wait hears of a misspelt field now, and not when its turn comes. And what
  // admission adds to its pod may be just what lets it fit.
  const bool doubtful =
      status.phase == Phase::Queued && !status.why.reason.empty() &&
      (task.status.why.reason.empty() || status.why.reason == Reason::FitsNowhere);
  const bool checkable = !task.spec->reserving && !task.spec->missing && !view.dry_run_due;
  if (doubtful && !view.state.template_checked && checkable) return {TaskStep::CheckTemplate};
  if (status == task.status) return {view.dry_run_due ? TaskStep::CheckTemplate : TaskStep::None};
  return {TaskStep::WriteStatus, std::move(status)};
}

}  // namespace taskworker
