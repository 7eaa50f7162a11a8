#include "cli/cluster/follower.hpp"

#include <fmt/core.h>

#include <iostream>
#include <utility>

#include "cli/output/terminal.hpp"

namespace taskworker::cli {

bool LogFollower::advance() {
  const Task& task = watch_.task();
  for (const Attempt& attempt : task.status.attempts) {
    if (attempt.number < next_) continue;
    if (last_ && attempt.number > *last_) return true;
    if (attempt.member != member_) continue;
    const bool ended = attempt.exit || attempt.evidence || watch_.gone();
    if (!attempt.started_at && !ended) break;

    if (attempt.started_at && std::cout) {
      if (!log_) {
        if (std::exchange(found_any_, true)) note(fmt::format("--- attempt {}", attempt.number));
        log_.emplace(session_, task.ref, attempt, task.spec->container);
      }
      if (!log_->advance(ended)) return false;
      if (const auto& problem = log_->problem()) {
        missed_any_ = true;
        note(fmt::format("Warning: the log of attempt {} is not all here: {}.", attempt.number,
                         *problem));
      }
      log_.reset();
    }
    next_ = attempt.number + 1;
  }
  return (last_ && next_ > *last_) || watch_.finished();
}

}  // namespace taskworker::cli
