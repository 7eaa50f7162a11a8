#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "cli/cluster/waiting.hpp"
#include "cli/commands/all.hpp"
#include "core/model/names.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

// kubectl's own `--for=condition=settled` works too.
Condition::Type condition_named(std::string name) {
  if (constexpr std::string_view kPrefix = "condition="; name.starts_with(kPrefix)) {
    name.erase(0, kPrefix.size());
  }
  if (!name.empty()) name[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(name[0])));
  if (const auto type = from_name<Condition::Type>(name)) return *type;
  throw UsageError(fmt::format("--for must be one of {}, not {}",
                               fmt::join(kNames<Condition::Type>, ", "), rv1::quote(name)));
}

int wait_for_tasks(const Arguments& arguments) {
  const bool for_success = !arguments.given("for");
  const auto type = for_success ? Condition::Type::Settled : condition_named(arguments.text("for"));
  const std::vector<std::string> names = arguments.task_names();
  const auto timeout = arguments.duration("timeout");
  Session session(arguments);
  const auto tasks = await_condition(session, names, type, timeout, Shell(arguments));
  if (!tasks) return kTimedOut;
  const auto as_hoped = [&](const Task& task) {
    return for_success ? task.status.phase == Phase::Succeeded : holds(task.status, type);
  };
  return std::ranges::all_of(*tasks, as_hoped) ? kSuccess : kFailure;
}

}  // namespace

Command wait_command() {
  return {.name = "wait",
          .summary = "Waits for tasks to settle, and fails unless they succeeded",
          .details =
              "Unlike kubectl wait, it fails as soon as a condition can no longer come true.\n"
              "The exit status is 124 after --timeout.",
          .operands = {"NAME...", 1, Operands::kAnyNumber, Subject::Task},
          .flags = with_connection_flags(
              {{"for", 0, "CONDITION", "Waits for this condition instead", {}, Subject::Condition},
               timeout_flag("Gives up after this long (default: never)"),
               namespace_flag()}),
          .run = wait_for_tasks};
}

}  // namespace taskworker::cli
