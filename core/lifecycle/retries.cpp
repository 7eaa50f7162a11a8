#include "core/lifecycle/retries.hpp"

#include <algorithm>

#include "core/lifecycle/outcome.hpp"

namespace taskworker {
namespace {

constexpr int kWithdrawnAttemptsKept = 8;
constexpr int kPreemptedPodsKept = 64;
constexpr Seconds kLongestRetryDelay{60};
constexpr Seconds kFirstNodeBackoff{5};
constexpr Seconds kLongestNodeBackoff{300};

Seconds doubled(Seconds first, std::int64_t times, Seconds longest) {
  return std::min(longest, first * (std::int64_t{1} << std::clamp<std::int64_t>(times, 0, 16)));
}

}  // namespace

Time queued_since(const Task& task, const TaskStatus& status) {
  Time since = status.reservation_ended_at.value_or(task.created_at);
  for (const Gang gang : gangs(status)) {
    if (settled(gang) && !withdrawn(gang)) since = settled_at(gang);
  }
  return since;
}

int next_attempt(const TaskStatus& status) {
  return status.attempts.empty() ? 1 : status.attempts.back().number + 1;
}

Time next_attempt_at(const TaskStatus& status) {
  const Gang last = latest_gang(status);
  if (last.empty() || !settled(last) || any_stopped_by(last, Reason::Unschedulable) ||
      preempted(last)) {
    return {};
  }
  const std::int64_t earlier =
      (withdrawn(last) ? std::ranges::count_if(gangs(status), withdrawn) : failures(status)) - 1;
  if (earlier == 0) return {};
  return settled_at(last) + doubled(Seconds(1), earlier, kLongestRetryDelay);
}

const Attempt* refused_by_scheduler(const Task& task) {
  const Gang last = latest_gang(task.status);
  const bool refused = task.spec->needs.nodes == 1 && any_stopped_by(last, Reason::Unschedulable);
  return refused && withdrawn(last) ? &last.front() : nullptr;
}

void avoid_refused_nodes(const TaskStatus& status, const std::set<std::string>* misleading,
                         SchedulingSpec& needs, RequeueAt& requeue) {
  std::vector<std::string> nodes;
  std::int64_t refusals = 0;
  for (const Attempt& attempt : status.attempts) {
    const bool by_scheduler = stopped_by(attempt, Reason::Unschedulable) &&
                              (!misleading || misleading->contains(attempt.grant.node));
    if (!attempt.evidence || !(by_scheduler || stopped_by(attempt, Reason::NodeRefused))) continue;
    const Seconds backoff = doubled(kFirstNodeBackoff, refusals++, kLongestNodeBackoff);
    if (!requeue.elapsed(attempt.evidence->at, backoff)) nodes.push_back(attempt.grant.node);
  }
  if (!nodes.empty()) needs.selectors.push_back(NodeSelector::all_but(kRecentRefusal, nodes));
}

void prefer_other_nodes(const TaskStatus& status, SchedulingSpec& needs) {
  std::vector<std::string> nodes;
  for (const Gang gang : gangs(status)) {
    const Attempt* failed = settled(gang) ? culprit(gang) : nullptr;
    if (!failed || failed->evidence->kind == Evidence::Kind::NeverBound || preempted(gang))
      continue;
    nodes.push_back(failed->grant.node);
  }
  if (nodes.empty()) return;
  // Once it has failed on every node, at least not on the same one again.
  needs.preferences = {NodeSelector::all_but("", {nodes.back()}), NodeSelector::all_but("", nodes)};
}

void prune_attempts(TaskStatus& status) {
  const auto forget_oldest = [&](auto is_surplus) {
    const std::vector<Gang> all = gangs(status);
    const auto oldest = std::ranges::find_if(all, is_surplus);
    if (oldest == all.end()) return;
    const int number = oldest->front().number;
    std::erase_if(status.attempts, [number](const Attempt& each) { return each.number == number; });
  };
  // Those that a kubelet refused are counted against a limit of their own, which is lower.
  if (std::ranges::count_if(gangs(status), withdrawn) > kWithdrawnAttemptsKept) {
    forget_oldest(
        [](Gang gang) { return withdrawn(gang) && !any_stopped_by(gang, Reason::NodeRefused); });
  }
  const auto size = std::ssize(latest_gang(status));
  if (std::ranges::count_if(gangs(status), preempted) * size > kPreemptedPodsKept) {
    forget_oldest(preempted);
  }
}

}  // namespace taskworker
