#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/structured.hpp"
#include "cli/views/timeline_figures.hpp"
#include "cli/views/timeline_svg.hpp"
#include "cli/views/timeline_text.hpp"

namespace taskworker::cli {
namespace {

struct TimelineFlags {
  OptionalDuration since;
};

int show_timeline(const Arguments& arguments, const TimelineFlags& flags) {
  std::optional<Seconds> since;
  if (flags.since) since = std::chrono::ceil<Seconds>(*flags.since);
  if (since == Seconds(0)) throw UsageError("--since must be more than 0, such as 1h");
  Session session(arguments);
  const auto inventories = list_if_allowed(session, all_inventories());
  const Timeline timeline =
      timeline_of({.tasks = list(session, all_tasks(session.scope())),
                   .inventories = inventories.value_or(std::vector<NodeInventory>()),
                   .ns = session.scope(),
                   .at = session.now()},
                  since);

  if (arguments.output == "svg") {
    std::cout << draw_svg(timeline);
  } else if (!arguments.output.empty()) {
    print_structured(encode_timeline(timeline), arguments.output);
  } else if (timeline.owners.empty()) {
    note("No TaskWorker held or awaited a GPU" + std::string(since ? " in that time." : "."));
  } else {
    for (const std::string& line : draw_text(timeline, Palette::for_output(), terminal_columns())) {
      std::cout << line << '\n';
    }
  }
  flush_output();
  if (!arguments.all_namespaces)
    note("Only tasks in namespace " + session.ns() + " are shown; -A shows all.");
  if (!inventories) note("You may not list NodeInventories, so only GPUs that were held count.");
  return kSuccess;
}

}  // namespace

Action declare_timeline(CLI::App& app, Arguments& arguments) {
  app.footer(
      "A GPU is in use while its worker runs, times its utilisation where that was measured.\n"
      "A TaskWorker that has been deleted no longer counts.\n\n"
      "  kubectl taskworker timeline -A --since 2h -o svg > gpus.svg");
  const auto flags = std::make_shared<TimelineFlags>();
  add_duration(app, "--since", flags->since, "Only this much of the past (default: all of it)");
  add_scope(app, arguments);
  app.add_option("-o,--output", arguments.output, "A picture, or the figures for programs")
      ->check(one_of({"svg", "json", "yaml"}));
  add_connection(app, arguments);
  return [&arguments, flags] { return show_timeline(arguments, *flags); };
}

}  // namespace taskworker::cli
