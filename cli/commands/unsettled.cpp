#include <fmt/core.h>

#include <array>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/structured.hpp"
#include "cli/output/table.hpp"
#include "cli/views/loose_ends.hpp"
#include "core/model/wording.hpp"

namespace taskworker::cli {
namespace {

struct UnsettledFlags {
  OptionalDuration timeout;
};

void print_loose_ends(const std::vector<LooseEnd>& ends, const Arguments& arguments) {
  Json items = Json::array();
  Table table{"NAMESPACE", "NAME", "STATE", "WHAT TO DO"};
  for (const auto& [kind, ns, name, state, remedy] : ends) {
    table.add({ns, kind + "/" + name, state, remedy.line()});
    items.push_back({{"kind", kind},
                     {"namespace", ns},
                     {"name", name},
                     {"state", state},
                     {"advice", remedy.text},
                     {"command", remedy.command}});
  }
  if (!arguments.output.empty()) {
    print_structured({{"items", items}}, arguments.output);
  } else if (!ends.empty()) {
    table.print();
  }
}

int report_unsettled(const Arguments& arguments, const UnsettledFlags& flags) {
  const auto timeout = flags.timeout.value_or(kube::Duration::zero());
  Session session(arguments);
  const std::string ns = session.scope();
  const Timer deadline(session, timeout);
  Watch tasks(session, unsettled_tasks(ns));
  Watch pods(session, guarded_pods(ns, PodSearch::Everywhere));
  Watch tombstones(session, all_tombstones(ns));

  std::vector<const Subscription*> watched;
  for (Subscription* each : std::array<Subscription*, 3>{&pods, &tasks, &tombstones}) {
    each->await_answer();
    const auto& refusal = each->refusal();
    if (refusal && refusal->not_found() && each != &pods) continue;  // No CRD, so no objects.
    if (refusal && refusal->forbidden() && each == &tombstones && !ns.empty()) {
      note("Warning: you may not list Tombstones, so a fence whose TaskWorker is gone is missed.");
      continue;
    }
    each->throw_if_refused();
    watched.push_back(each);
  }
  session.wait_until([&] {
    if (timeout.count() == 0 || (tasks.empty() && pods.empty() && tombstones.empty())) return true;
    for (const Subscription* each : watched) each->throw_if_refused();
    return deadline.expired();
  });

  const auto ends =
      find_loose_ends({tasks.records(), pods.records(), tombstones.records()}, Shell(arguments));
  print_loose_ends(ends, arguments);
  const std::string where = ns.empty() ? "in any namespace" : "in namespace " + ns;
  if (ends.empty()) {
    note(fmt::format("Nothing needs the controller {}.", where));
    return kSuccess;
  }
  note(fmt::format("The controller is still needed for {}.", counted(std::ssize(ends), "object")));
  return kFailure;
}

}  // namespace

Action declare_unsettled(CLI::App& app, Arguments& arguments) {
  app.footer(
      "These are TaskWorkers that are not final, TaskWorkers and pods with the finalizer\n"
      "taskworker.dev/settlement, and Tombstones. Run it with -A before an uninstall.");
  const auto flags = std::make_shared<UnsettledFlags>();
  add_duration(app, "--timeout", flags->timeout, "Waits this long for all to settle");
  add_scope(app, arguments);
  add_output(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return report_unsettled(arguments, *flags); };
}

}  // namespace taskworker::cli
