#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "cli/cluster/waiting.hpp"
#include "cli/commands/all.hpp"
#include "core/model/names.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

struct WaitFlags {
  std::optional<Condition::Type> condition;
  OptionalDuration timeout;
};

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

int wait_for_tasks(const Arguments& arguments, const WaitFlags& flags) {
  const auto type = flags.condition.value_or(Condition::Type::Settled);
  Session session(arguments);
  const auto tasks =
      await_condition(session, arguments.names, type, flags.timeout, Shell(arguments));
  if (!tasks) return kTimedOut;
  const auto as_hoped = [&](const Task& task) {
    return flags.condition ? holds(task.status, type) : task.status.phase == Phase::Succeeded;
  };
  return std::ranges::all_of(*tasks, as_hoped) ? kSuccess : kFailure;
}

}  // namespace

Action declare_wait(CLI::App& app, Arguments& arguments) {
  app.footer(
      "Unlike kubectl wait, it fails as soon as a condition can no longer come true.\n"
      "The exit status is 124 after --timeout.");
  const auto flags = std::make_shared<WaitFlags>();
  add_task_names(app, arguments, Names::Many)->required();
  app.add_option_function<std::string>(
         "--for", [flags](const std::string& name) { flags->condition = condition_named(name); },
         "Waits for this condition instead")
      ->type_name("CONDITION");
  add_duration(app, "--timeout", flags->timeout, "Gives up after this long (default: never)");
  add_namespace(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return wait_for_tasks(arguments, *flags); };
}

}  // namespace taskworker::cli
