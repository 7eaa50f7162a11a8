#include "core/lifecycle/retries.hpp"

#include <algorithm>

#include "core/lifecycle/outcome.hpp"

namespace taskworker {
namespace {

constexpr int kWithdrawnAttemptsKept = 8;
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
  if (last.empty() || !settled(last) || any_stopped_by(last, Reason::Unschedulable)) return {};
  const std::int64_t earlier =
      (withdrawn(last) ? std::ranges::count_if(gangs(status), withdrawn) : failures(status)) - 1;
  if (earlier == 0) return {};
  return settled_at(last) + doubled(Seconds(1), earlier, kLongestRetryDelay);
}

void avoid_refused_nodes(const TaskStatus& status, SchedulingSpec& needs, RequeueAt& requeue) {
  SelectorTerm elsewhere;
  std::int64_t refusals = 0;
  for (const Attempt& attempt : status.attempts) {
    if (!attempt.evidence || !stopped_by(attempt, Reason::Unschedulable)) continue;
    const Seconds backoff = doubled(kFirstNodeBackoff, refusals++, kLongestNodeBackoff);
    if (requeue.elapsed(attempt.evidence->at, backoff)) continue;
    elsewhere.names.push_back(
        {"metadata.name", Requirement::Operator::NotIn, {attempt.grant.node}});
  }
  if (elsewhere.names.empty()) return;
  needs.selectors.push_back(
      {"a recent refusal from kube-scheduler (see status.attempts)", {std::move(elsewhere)}});
}

void prune_attempts(TaskStatus& status) {
  const std::vector<Gang> all = gangs(status);
  if (std::ranges::count_if(all, withdrawn) <= kWithdrawnAttemptsKept) return;
  const int oldest = std::ranges::find_if(all, withdrawn)->front().number;
  std::erase_if(status.attempts, [oldest](const Attempt& each) { return each.number == oldest; });
}

}  // namespace taskworker
