#include "core/lifecycle/conditions.hpp"

#include <algorithm>

#include "core/lifecycle/outcome.hpp"
#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

using Truth = Condition::Status;
using Type = Condition::Type;

Condition admitted(const TaskStatus& status, const TaskSpec& spec) {
  Condition condition{Type::Admitted, Truth::False, status.why};
  if (status.phase != Phase::Queued && status.allocation) {
    condition.status = Truth::True;
    condition.why = {Reason::Granted, "Granted " + describe(*status.allocation) + "."};
  }
  for (const std::string& warning : spec.warnings) condition.why.message += " Warning: " + warning;
  return condition;
}

Condition completion(const TaskStatus& status, const TaskSpec& spec) {
  const Gang last = latest_gang(status);
  if (completed(last, spec)) {
    return {Type::Completed, Truth::True, {Reason::Succeeded, "The worker exited with code 0."}};
  }
  if (is_final(status.phase)) return {Type::Completed, Truth::False, status.why};
  const auto exited = [](const Attempt& member) { return member.exit.has_value(); };
  if (status.phase == Phase::Fenced && !std::ranges::all_of(last, exited)) {
    return {
        Type::Completed, Truth::Unknown, {Reason::Fenced, "The worker may or may not be running."}};
  }
  return {
      Type::Completed, Truth::False, {Reason::Pending, "No worker has exited with code 0 yet."}};
}

Condition staged(const TaskStatus& status) {
  if (status.result)
    return {Type::Staged,
            Truth::True,
            {Reason::Staged, "The result is whole, and can be read with no worker."}};
  if (is_final(status.phase)) return {Type::Staged, Truth::False, status.why};
  return {Type::Staged, Truth::False, {Reason::Pending, "No result has been committed yet."}};
}

Condition published(const std::optional<Receipt>& receipt) {
  if (!receipt) {
    return {Type::Published,
            Truth::Unknown,
            {Reason::NoReceipt, "Set spec.receipt once the result has been sent."}};
  }
  const bool received = receipt->state == Receipt::State::Received;
  return {Type::Published,
          received ? Truth::True : Truth::False,
          {std::string(name_of(receipt->state)),
           received ? "The result was received."
                    : "The result was not received, and will not be sent again."}};
}

Condition accepted(const std::optional<Receipt>& receipt) {
  if (receipt && receipt->state != Receipt::State::Received) {
    return {Type::Accepted, Truth::False, {Reason::NotPublished, "The result was not received."}};
  }
  if (!receipt || !receipt->accepted) {
    return {Type::Accepted,
            Truth::Unknown,
            {Reason::NoAnswer, "Set spec.receipt.accepted once that is known."}};
  }
  if (*receipt->accepted)
    return {Type::Accepted, Truth::True, {Reason::Accepted, "The receiver used the result."}};
  return {Type::Accepted, Truth::False, {Reason::Rejected, "The receiver did not use the result."}};
}

// True only at the end, and not between attempts, so that it can be waited for.
Condition settlement(const TaskStatus& status) {
  if (status.phase == Phase::Fenced) return {Type::Settled, Truth::False, status.why};
  if (!is_final(status.phase)) {
    return {Type::Settled, Truth::False, {Reason::Pending, "A worker is running, or may yet run."}};
  }
  const Gang last = latest_gang(status);
  if (last.empty() || !settled(last)) {
    return {Type::Settled, Truth::True, {Reason::NeverStarted, "No worker was started."}};
  }
  // Member 0 runs if any does, but an attestation is what a reader would want to know of.
  const auto attested = std::ranges::find(last, Evidence::Kind::Attestation,
                                          [](const Attempt& each) { return each.evidence->kind; });
  const Evidence& evidence = *(attested == last.end() ? last.front() : *attested).evidence;
  return {Type::Settled, Truth::True, {std::string(name_of(evidence.kind)), evidence.detail}};
}

}  // namespace

void update_conditions(TaskStatus& status, const Task& task, Time now) {
  std::vector conditions{admitted(status, *task.spec), completion(status, *task.spec)};
  if (task.spec->staging) conditions.push_back(staged(status));
  conditions.push_back(settlement(status));
  if (is_final(status.phase)) {
    conditions.push_back(published(task.receipt));
    conditions.push_back(accepted(task.receipt));
  }
  for (Condition& condition : conditions) {
    const auto before = std::ranges::find(status.conditions, condition.type, &Condition::type);
    const bool same = before != status.conditions.end() && before->status == condition.status;
    condition.since = same ? before->since : now;
  }
  status.conditions = std::move(conditions);
}

}  // namespace taskworker
