#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <limits>

#include "api/limits.hpp"
#include "cli/cluster/follower.hpp"
#include "cli/cluster/narrator.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/names.hpp"
#include "core/model/wording.hpp"

namespace taskworker::cli {
namespace {

// The one with this number or else the latest, among those in which that member started.
const Attempt* started_attempt(const TaskStatus& status, std::optional<int> number, int member) {
  const Attempt* found = nullptr;
  for (const Attempt& attempt : status.attempts) {
    if (attempt.member != member) continue;
    if (attempt.started_at && attempt.number == number.value_or(attempt.number)) found = &attempt;
  }
  return found;
}

std::runtime_error no_log(const Task& task, std::optional<int> number, int member,
                          const Shell& shell) {
  const std::string what = number ? fmt::format("attempt {}", *number) : "worker";
  return std::runtime_error(
      fmt::format("taskworker/{} is {}, and no {} has started{}; see {}", task.ref.name,
                  name_of(task.status.phase), what,
                  task.spec->needs.nodes > 1 ? fmt::format(" as member {}", member) : "",
                  shell.on_task("why", task.ref)));
}

int show_logs(const Arguments& arguments) {
  std::optional<int> number;
  if (const auto given = arguments.integer("attempt", 1, std::numeric_limits<int>::max() - 1)) {
    number = static_cast<int>(*given);
  }
  const int member =
      static_cast<int>(arguments.integer("member", 0, api::kMaxNodes - 1).value_or(0));
  const std::string name = arguments.task_names().front();
  const Shell shell(arguments);
  Session session(arguments);
  const TaskWatch watch(session, session.ns(), name);
  if (const int nodes = watch.task().spec->needs.nodes; member >= nodes) {
    throw std::runtime_error(fmt::format("taskworker/{} has {}, so --member must be at most {}",
                                         name, counted(nodes, "node"), nodes - 1));
  }
  const Attempt* attempt = started_attempt(watch.task().status, number, member);

  if (arguments.enabled("follow")) {
    Narrator narrator(session, watch, shell);
    LogFollower logs(session, watch,
                     {attempt ? attempt->number : number.value_or(1), number, member});
    session.wait_until([&] {
      narrator.update();
      return logs.advance() || !std::cout;
    });
    if (!logs.found_any()) throw no_log(watch.task(), number, member, shell);
    return logs.missed_any() ? kFailure : kSuccess;
  }

  if (!attempt) throw no_log(watch.task(), number, member, shell);
  const int shown = attempt->number;
  AttemptLog log(session, watch.task().ref, *attempt, watch.task().spec->container);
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
               {"member", 0, "N", "Which of a task's nodes, from 0 (default 0)"},
               namespace_flag()}),
          .run = show_logs};
}

}  // namespace taskworker::cli
