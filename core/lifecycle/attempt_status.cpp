#include "core/lifecycle/attempt_status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/lifecycle/outcome.hpp"
#include "core/lifecycle/progress.hpp"
#include "core/lifecycle/retries.hpp"
#include "core/lifecycle/start.hpp"
#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

const Member* member_for(const Attempt& attempt, const TaskView& view) {
  const auto found = std::ranges::find(
      view.current, attempt.pod_uid, [](const Member& each) { return each.state->worker.ref.uid; });
  return found == view.current.end() ? nullptr : &*found;
}

bool is_ending(const Attempt& attempt, const Verdict& verdict) {
  return attempt.stop || attempt.exit || attempt.freed_at ||
         verdict.state == Verdict::State::Stopping;
}

PhaseAndReason settling(Gang gang, bool pulling) {
  const Stop* stop = nullptr;
  for (const Attempt& member : gang) {
    if (member.stop && (!stop || stop->reason == Reason::PeerFailed)) stop = &*member.stop;
  }
  const auto is_gone = [](const Attempt& member) { return member.freed_at || member.evidence; };
  std::string message = std::ranges::all_of(gang, is_gone)
                            ? "The worker's processes are gone. Waiting to learn how it ended."
                            : "Waiting for proof that the worker's processes are gone.";
  if (pulling) message += " The kubelet first finishes pulling an image.";
  if (stop && stop->reason == Reason::Preempted) message = stop->message + " " + message;
  return {Phase::Settling, {stop ? stop->reason : Reason::WorkerExited, std::move(message)}};
}

void follow_fence(Attempt& attempt, const Verdict& verdict, Time now) {
  if (verdict.state == Verdict::State::Unchecked) return;
  const bool was_fenced = !std::exchange(attempt.fence_reason, verdict.why.reason).empty();
  if (verdict.state == Verdict::State::Active) attempt.fenced_at.reset();
  if (verdict.state == Verdict::State::Uncertain && !was_fenced && !attempt.fenced_at)
    attempt.fenced_at = now;
}

// A gang goes whole, in one write.
void preempt(const PreemptionOrder& order, TaskStatus& status, Time now) {
  const std::span<Attempt> gang = latest_gang_to_edit(status);
  if (gang.front().number != order.attempt || !undisturbed(gang)) return;
  const int count = status.preemption ? status.preemption->count : 0;
  status.preemption = order.preemption;
  status.preemption->count = count + 1;
  for (Attempt& member : gang) {
    if (member.exit || member.evidence) continue;
    member.stop = {Reason::Preempted,
                   fmt::format("TaskWorker {} takes its GPUs.", order.preemption.by.path()), now};
  }
}

std::string whereabouts(Gang gang, const TaskStatus& status) {
  const Attempt& first = gang.front();
  if (gang.size() == 1 || !status.allocation) {
    return fmt::format("Pod {} has {}.", first.pod_name, describe(first.grant));
  }
  return fmt::format("Its {} pods have {}.", gang.size(), describe(*status.allocation));
}

}  // namespace

void charge(TaskStatus& status, const Grant& grant, Time from, Time until) {
  status.gpu_seconds += grant.load.gpus * std::max(Seconds(0), until - from).count();
}

Allocation allocation_of(Gang gang) {
  Allocation allocation{gang.front().grant, gang.front().granted_at};
  for (const Attempt& peer : gang.subspan(1)) {
    const Grant& grant = peer.grant;
    allocation.peers.push_back({grant.node, grant.rank, grant.gpus, grant.cores});
  }
  return allocation;
}

bool all_ours(const TaskView& view) {
  const std::set<Uid>& pods = view.state.launch.pods();
  return view.current.size() == pods.size() &&
         std::ranges::all_of(view.current, [&](const Member& member) {
           return pods.contains(member.state->worker.ref.uid);
         });
}

bool open_gang(const TaskView& view, TaskStatus& status, Time now) {
  const Task& task = view.state.task;
  const bool committed = view.state.launch.in<Launch::Confirmed>() && all_ours(view);
  for (const Member& member : view.current) {
    status.attempts.push_back(open_attempt(task, member.state->worker, committed, now));
  }
  status.phase = Phase::Starting;
  return committed;
}

void follow_gang(const TaskView& view, TaskStatus& status, RequeueAt& requeue) {
  const Task& task = view.state.task;
  const std::span<Attempt> gang = latest_gang_to_edit(status);
  for (Attempt& attempt : gang) {
    const Member* member = member_for(attempt, view);
    if (attempt.evidence || !member) continue;
    const WorkerState& state = *member->state;
    advance(attempt, task, state.worker, state.verdict, member->node, requeue);
    follow_fence(attempt, state.verdict, requeue.now());
    if (state.outdated && !attempt.stop && !attempt.evidence) {
      attempt.stop = {Reason::Unschedulable, *state.outdated, requeue.now()};
    }
    if (!attempt.evidence) continue;
    charge(status, attempt.grant, attempt.granted_at, attempt.evidence->at);
    if (!attempt.failure && std::ssize(gang) < task.spec->needs.nodes) {
      attempt.failure = {Reason::GateBypassed, "It ran without the rest of its gang."};
    }
  }
  if (view.state.order) preempt(*view.state.order, status, requeue.now());
  stop_together(gang, requeue.now());
  status.result = completed(gang, *task.spec) ? gang.front().report.result : std::nullopt;
  if (auto& allocation = status.allocation; allocation && allocation->grant.node.empty()) {
    allocation->grant.node = gang.front().grant.node;
  }
  if (settled(gang)) prune_attempts(status);
}

std::optional<PhaseAndReason> under_way(const TaskView& view, const TaskStatus& status) {
  const Gang gang = latest_gang(status);
  std::optional<Explanation> fence;
  std::optional<Explanation> trouble;
  bool all_ending = true;
  bool all_started = true;
  bool pulling = false;
  for (const Attempt& attempt : gang) {
    if (attempt.evidence) continue;
    const Member* member = member_for(attempt, view);
    if (!member) return std::nullopt;
    const Verdict& verdict = member->state->verdict;
    // A write now would only hold up the one that follows the read.
    if (verdict.state == Verdict::State::Unchecked ||
        (verdict.awaits_only_live_node() && view.current.size() == 1)) {
      return std::nullopt;
    }
    if (verdict.state == Verdict::State::Uncertain && !fence) {
      fence = attributed(verdict.why, attempt, gang);
    }
    all_ending = all_ending && is_ending(attempt, verdict);
    all_started = all_started && attempt.started_at;
    const auto& pod = member->state->worker.pod;
    const auto& read = member->state->worker.last_event;
    pulling = pulling || (read && read->event.kind == PodEvent::Kind::Pulling);
    if (const auto found =
            pod && !attempt.started_at && !trouble ? start_trouble(*pod) : std::nullopt) {
      trouble = attributed(*found, attempt, gang);
    }
  }
  if (fence) return PhaseAndReason{Phase::Fenced, *fence};
  if (all_ending) return settling(gang, pulling);
  if (all_started)
    return PhaseAndReason{Phase::Running, {Reason::Running, whereabouts(gang, status)}};
  return PhaseAndReason{Phase::Starting,
                        trouble.value_or(Explanation{Reason::Granted, whereabouts(gang, status)})};
}

}  // namespace taskworker
