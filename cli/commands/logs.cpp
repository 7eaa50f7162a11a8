#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <limits>

#include "cli/cluster/follower.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/terminal.hpp"
#include "core/names.hpp"

namespace taskworker::cli {
namespace {

// The one with this number or else the latest, among those whose worker started.
const Attempt* started_attempt(const TaskStatus& status, std::optional<int> number) {
  const Attempt* found = nullptr;
  for (const Attempt& attempt : status.attempts) {
    if (attempt.started_at && attempt.number == number.value_or(attempt.number)) found = &attempt;
  }
  return found;
}

std::runtime_error no_log(const Task& task, std::optional<int> number, const Shell& shell) {
  return std::runtime_error(fmt::format(
      "taskworker/{} is {}, and {} has started; see {}", task.ref.name, name_of(task.status.phase),
      number ? fmt::format("no attempt {}", *number) : "no worker",
      shell.on_task("why", task.ref)));
}

int show_logs(const Arguments& arguments) {
  std::optional<int> number;
  if (const auto given = arguments.integer("attempt", 1, std::numeric_limits<int>::max() - 1)) {
    number = static_cast<int>(*given);
  }
  const std::string name = arguments.task_names().front();
  const Shell shell(arguments);
  Session session(arguments);
  const TaskWatch watch(session, session.ns(), name);
  const Attempt* attempt = started_attempt(watch.task().status, number);

  if (arguments.enabled("follow")) {
    Narrator narrator(session, watch, shell);
    LogFollower logs(session, watch, {attempt ? attempt->number : number.value_or(1), number});
    session.wait_until([&] {
      narrator.update();
      return logs.advance() || !std::cout;
    });
    if (!logs.found_any()) throw no_log(watch.task(), number, shell);
    return logs.missed_any() ? kFailure : kSuccess;
  }

  if (!attempt) throw no_log(watch.task(), number, shell);
  const int shown = attempt->number;
  AttemptLog log(session, watch.task().ref, *attempt, watch.worker_container());
  session.wait_until([&] { return log.advance(/*ended=*/true); });
  if (!log.problem()) return kSuccess;
  throw std::runtime_error(
      fmt::format("the log of attempt {} cannot be shown: {}", shown, *log.problem()));
}

}  // namespace

Command logs_command() {
  return {.name = "logs",
          .summary = "Prints what a task's worker wrote",
          .details = "With -f it waits for the worker to start, and goes on through any retries.",
          .operands = {"NAME", 1, 1, Subject::Task},
          .flags = with_connection_flags(
              {{"follow", 'f', "", "Streams until the task has settled"},
               {"attempt", 0, "N", "Only this attempt (default: the latest that started)"},
               namespace_flag()}),
          .run = show_logs};
}

}  // namespace taskworker::cli
