#include "core/attempt_status.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/names.hpp"
#include "core/outcome.hpp"
#include "core/progress.hpp"
#include "core/retries.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

const Member* member_for(const Attempt& attempt, const Situation& situation) {
  const auto found = std::ranges::find(situation.current, attempt.pod_uid, [](const Member& each) {
    return each.custody->worker.ref.uid;
  });
  return found == situation.current.end() ? nullptr : &*found;
}

bool is_ending(const Attempt& attempt, const Verdict& verdict) {
  return attempt.stop || attempt.exit || verdict.state == Verdict::State::Stopping;
}

Standing settling(Gang gang) {
  const Stop* stop = nullptr;
  for (const Attempt& member : gang) {
    if (member.stop && (!stop || stop->cause == Stop::Cause::PeerFailed)) stop = &*member.stop;
  }
  return {Phase::Settling,
          {stop ? std::string(name_of(stop->cause)) : "WorkerExited",
           "Waiting for proof that the worker's processes are gone."}};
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

bool all_ours(const Situation& situation) {
  const std::set<Uid>& pods = situation.launch.pods;
  return situation.current.size() == pods.size() &&
         std::ranges::all_of(situation.current, [&](const Member& member) {
           return pods.contains(member.custody->worker.ref.uid);
         });
}

bool open_gang(const Situation& situation, TaskStatus& status, Time now) {
  const Task& task = situation.task;
  const bool whole = std::ssize(situation.current) == task.work->needs.nodes;
  const bool committed = situation.launch.confirmed && all_ours(situation) && whole;
  for (const Member& member : situation.current) {
    status.attempts.push_back(open_attempt(task, member.custody->worker, committed, now));
  }
  status.phase = Phase::Starting;
  return committed;
}

void follow_gang(const Situation& situation, TaskStatus& status, Alarm& alarm) {
  const Task& task = situation.task;
  const std::span<Attempt> gang = latest_gang_to_edit(status);
  for (Attempt& attempt : gang) {
    const Member* member = member_for(attempt, situation);
    if (attempt.evidence || !member) continue;
    const Custody& custody = *member->custody;
    advance(attempt, task, custody.worker, custody.verdict, member->node, alarm);
    if (custody.verdict.state != Verdict::State::Unchecked) {
      attempt.fence_reason = custody.verdict.why.reason;
    }
    if (custody.outdated && !attempt.stop && !attempt.evidence) {
      attempt.stop = {Stop::Cause::Unschedulable, *custody.outdated, alarm.now()};
    }
    if (!attempt.evidence) continue;
    charge(status, attempt.grant, attempt.granted_at, attempt.evidence->at);
    if (!attempt.failure && std::ssize(gang) < task.work->needs.nodes) {
      attempt.failure = {"GateBypassed", "It ran without the rest of its gang."};
    }
  }
  stop_together(gang, alarm.now());
  status.result = completed(gang, *task.work) ? gang.front().report.result : std::nullopt;
  if (auto& allocation = status.allocation; allocation && allocation->grant.node.empty()) {
    allocation->grant.node = gang.front().grant.node;
  }
  if (settled(gang)) prune_attempts(status);
}

std::optional<Standing> under_way(const Situation& situation, const TaskStatus& status) {
  const Gang gang = latest_gang(status);
  std::optional<Explanation> fence;
  std::optional<Explanation> trouble;
  bool all_ending = true;
  bool all_started = true;
  for (const Attempt& attempt : gang) {
    if (attempt.evidence) continue;
    const Member* member = member_for(attempt, situation);
    if (!member) return std::nullopt;
    const Verdict& verdict = member->custody->verdict;
    // A write now would only hold up the one that follows the read.
    if (verdict.state == Verdict::State::Unchecked ||
        (verdict.awaits_only_reading() && situation.current.size() == 1)) {
      return std::nullopt;
    }
    if (verdict.state == Verdict::State::Uncertain && !fence) {
      fence = attributed(verdict.why, attempt, gang);
    }
    all_ending = all_ending && is_ending(attempt, verdict);
    all_started = all_started && attempt.started_at;
    const auto& pod = member->custody->worker.pod;
    if (const auto found =
            pod && !attempt.started_at && !trouble ? start_trouble(*pod) : std::nullopt) {
      trouble = attributed(*found, attempt, gang);
    }
  }
  if (fence) return Standing{Phase::Fenced, *fence};
  if (all_ending) return settling(gang);
  if (all_started) return Standing{Phase::Running, {"Running", whereabouts(gang, status)}};
  return Standing{Phase::Starting,
                  trouble.value_or(Explanation{"Granted", whereabouts(gang, status)})};
}

}  // namespace taskworker
