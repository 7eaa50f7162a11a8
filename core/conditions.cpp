#include "core/conditions.hpp"

#include <algorithm>

#include "core/names.hpp"
#include "core/outcome.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

using Truth = Condition::Status;
using Type = Condition::Type;

const Attempt* last_attempt(const TaskStatus& status) {
  return status.attempts.empty() ? nullptr : &status.attempts.back();
}

Condition admitted(const TaskStatus& status, const Work& work) {
  Condition condition{Type::Admitted, Truth::False, status.why};
  if (status.phase != Phase::Queued && status.allocation) {
    condition.status = Truth::True;
    condition.why = {"Granted", "Granted " + describe(status.allocation->grant) + "."};
  }
  for (const std::string& warning : work.warnings) condition.why.message += " Warning: " + warning;
  return condition;
}

Condition completion(const TaskStatus& status) {
  const Attempt* last = last_attempt(status);
  if (last && completed(*last)) {
    return {Type::Completed, Truth::True, {"Succeeded", "The worker exited with code 0."}};
  }
  if (is_final(status.phase)) return {Type::Completed, Truth::False, status.why};
  if (status.phase == Phase::Fenced && !(last && last->exit)) {
    return {Type::Completed, Truth::Unknown, {"Fenced", "The worker may or may not be running."}};
  }
  return {Type::Completed, Truth::False, {"Pending", "No worker has exited with code 0 yet."}};
}

// True only at the end, and not between attempts, so that it can be waited for.
Condition settled(const TaskStatus& status) {
  if (status.phase == Phase::Fenced) return {Type::Settled, Truth::False, status.why};
  if (!is_final(status.phase)) {
    return {Type::Settled, Truth::False, {"Pending", "A worker is running, or may yet run."}};
  }
  const Attempt* last = last_attempt(status);
  if (!last || !last->evidence) {
    return {Type::Settled, Truth::True, {"NeverStarted", "No worker was started."}};
  }
  const Evidence& evidence = *last->evidence;
  return {Type::Settled, Truth::True, {std::string(name_of(evidence.kind)), evidence.detail}};
}

}  // namespace

void update_conditions(TaskStatus& status, const Work& work, Time now) {
  std::vector conditions{admitted(status, work), completion(status), settled(status)};
  for (Condition& condition : conditions) {
    const auto before = std::ranges::find(status.conditions, condition.type, &Condition::type);
    const bool same = before != status.conditions.end() && before->status == condition.status;
    condition.since = same ? before->since : now;
  }
  status.conditions = std::move(conditions);
}

}  // namespace taskworker
