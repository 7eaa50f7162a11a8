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

struct LogsFlags {
  bool follow = false;
  std::optional<int> attempt;
  int member = 0;
};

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

int show_logs(const Arguments& arguments, const LogsFlags& flags) {
  const auto [follow, number, member] = flags;
  const std::string& name = arguments.names.front();
  const Shell shell(arguments);
  Session session(arguments);
  const TaskWatch watch(session, session.ns(), name);
  if (const int nodes = watch.task().spec->needs.nodes; member >= nodes) {
    throw std::runtime_error(fmt::format("taskworker/{} has {}, so --member must be at most {}",
                                         name, counted(nodes, "node"), nodes - 1));
  }
  const Attempt* attempt = started_attempt(watch.task().status, number, member);

  if (follow) {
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

Action declare_logs(CLI::App& app, Arguments& arguments) {
  app.footer("With -f it waits for the worker to start, and goes on through any retries.");
  const auto flags = std::make_shared<LogsFlags>();
  add_task_names(app, arguments, Names::One)->required();
  app.add_flag("-f,--follow", flags->follow, "Streams until the task has settled");
  app.add_option("--attempt", flags->attempt,
                 "Only this attempt (default: the latest that started)")
      ->transform(number_from(1, std::numeric_limits<int>::max() - 1));
  app.add_option("--member", flags->member, "Which of a task's nodes, from 0 (default 0)")
      ->transform(number_from(0, api::kMaxNodes - 1));
  add_namespace(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return show_logs(arguments, *flags); };
}

}  // namespace taskworker::cli
