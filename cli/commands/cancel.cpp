#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/cluster/waiting.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

int cancel_tasks(const Arguments& arguments) {
  const std::vector<std::string> names = arguments.task_names();
  const auto timeout = arguments.duration("timeout");
  const bool wait = timeout || arguments.enabled("wait");
  Session session(arguments);
  int status = kSuccess;
  std::vector<std::string> cancelled;
  for (const std::string& name : names) {
    const std::optional<Task> task = find_task(session, name);
    if (!task) {
      complain(no_such_task(session.ns(), name).what());
      status = kFailure;
    } else if (is_final(task->status.phase)) {
      std::cout << fmt::format("taskworker/{} had already ended as {}\n", name,
                               name_of(task->status.phase));
    } else {
      session.patch(task_path(session.ns(), name), cancel_patch(task->ref));
      std::cout << fmt::format("taskworker/{} is being cancelled\n", name) << std::flush;
      cancelled.push_back(name);
    }
  }
  if (wait &&
      !await_condition(session, cancelled, Condition::Type::Settled, timeout, Shell(arguments))) {
    return kTimedOut;
  }
  return status;
}

}  // namespace

Command cancel_command() {
  return {.name = "cancel",
          .summary = "Stops tasks, for good",
          .details = "A task keeps its GPUs until its worker is proven gone, cancelled or not.",
          .operands = {"NAME...", 1, Operands::kAnyNumber, Subject::Task},
          .flags = with_connection_flags({{"wait", 0, "", "Returns once they have settled"},
                                          timeout_flag("Waits, but for no longer than this"),
                                          namespace_flag()}),
          .run = cancel_tasks};
}

}  // namespace taskworker::cli
