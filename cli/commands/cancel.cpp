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

struct CancelFlags {
  bool wait = false;
  OptionalDuration timeout;
};

int cancel_tasks(const Arguments& arguments, const CancelFlags& flags) {
  Session session(arguments);
  int status = kSuccess;
  std::vector<std::string> cancelled;
  for (const std::string& name : arguments.names) {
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
  if ((flags.wait || flags.timeout) &&
      !await_condition(session, cancelled, Condition::Type::Settled, flags.timeout,
                       Shell(arguments))) {
    return kTimedOut;
  }
  return status;
}

}  // namespace

Action declare_cancel(CLI::App& app, Arguments& arguments) {
  app.footer("A task keeps its GPUs until its worker is proven gone, cancelled or not.");
  const auto flags = std::make_shared<CancelFlags>();
  add_task_names(app, arguments, Names::Many)->required();
  app.add_flag("--wait", flags->wait, "Returns once they have settled");
  add_duration(app, "--timeout", flags->timeout, "Waits, but for no longer than this");
  add_namespace(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return cancel_tasks(arguments, *flags); };
}

}  // namespace taskworker::cli
