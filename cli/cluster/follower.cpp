#include "cli/cluster/follower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "cli/output/terminal.hpp"
#include "cli/views/remedy.hpp"
#include "core/names.hpp"

namespace taskworker::cli {
namespace {

constexpr kube::Duration kControllerPatience{5'000};

bool is_worth_telling(const TaskStatus& status) {
  if (status.phase == Phase::Starting) return status.why.reason != "Granted";
  if (status.phase == Phase::Settling) return status.why.reason != "WorkerExited";
  return status.phase != Phase::Running && !is_final(status.phase);
}

}  // namespace

Narrator::Narrator(Session& session, const TaskWatch& watch, Shell shell)
    : session_(session),
      watch_(watch),
      shell_(std::move(shell)),
      unclaimed_(session, kControllerPatience) {}

void Narrator::update() {
  const auto outage = watch_.outage();
  if (!std::exchange(told_of_outage_, outage.has_value()) && outage) {
    say("is out of sight, and this will keep trying: " + session_.explain(*outage));
  }
  const TaskStatus& status = watch_.task().status;
  if (status.why.reason.empty() && unclaimed_.expired()) {
    unclaimed_.reset(std::nullopt);
    say("has not been picked up yet. Check that the controller is running.");
  }
  const Explanation before = std::exchange(told_, status.why);
  if (before == status.why || !is_worth_telling(status)) return;
  say(fmt::format("is {} ({}). {}", name_of(status.phase), status.why.reason, status.why.message));
  for (const Holder& holder : holders_of(watch_.task())) {
    if (in_doubt(holder)) note(attest_remedy(holder, shell_).line());
  }
}

void Narrator::say(const std::string& text) const {
  note(fmt::format("taskworker/{} {}", watch_.task().ref.name, text));
}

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
        log_.emplace(session_, task.ref, attempt, watch_.worker_container());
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
