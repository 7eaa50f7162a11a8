// What a task does when the API server does not create its pod.
#pragma once

#include <optional>
#include <string>

#include "core/model/basics.hpp"

namespace taskworker {

enum class RefusalKind {
  Invalid,  // By the API server's own rules, a LimitRange or Pod Security. The spec cannot change.
  Denied,   // By a webhook or a policy, which may think again.
  OverQuota,    // Until other pods finish.
  TooManyPods,  // A quota that counts finished pods too.
  NameTaken,
  Unanswered,  // An error, or silence. The pod may exist after all.
};

// One request that failed.
struct Refusal {
  RefusalKind kind = RefusalKind::Unanswered;
  std::string message;

  [[nodiscard]] bool by_quota() const {
    return kind == RefusalKind::OverQuota || kind == RefusalKind::TooManyPods;
  }
};

// The refusals of one task in a row. It stays out of the queue for a while after each.
struct Refusals {
  RefusalKind kind = RefusalKind::Unanswered;  // Of the latest.
  Explanation why;
  Time since;  // The first of this kind.
  Time until;
  int count = 0;
  Rare<std::string> rejection;  // The task should fail, and stop holding up its owner.

  static Refusals after(const std::optional<Refusals>& earlier, const Refusal& refusal, Time now);
};

}  // namespace taskworker
