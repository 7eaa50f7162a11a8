#include "cli/views/usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/structured.hpp"
#include "cli/output/table.hpp"

namespace taskworker::cli {
namespace {

double gpu_hours(const OwnerUsage& usage) { return static_cast<double>(usage.gpu_seconds) / 3600; }

void print_usage_table(std::vector<OwnerUsage> rows) {
  if (rows.size() > 1) {
    OwnerUsage total{.ns = "TOTAL", .owner = " "};
    for (const OwnerUsage& row : rows) {
      total.tasks += row.tasks;
      total.gpus_held += row.gpus_held;
      total.gpu_seconds += row.gpu_seconds;
      total.measured_gpu_seconds += row.measured_gpu_seconds;
      total.busy_gpu_seconds += row.busy_gpu_seconds;
      total.peak_memory_mib = std::max(total.peak_memory_mib, row.peak_memory_mib);
    }
    rows.push_back(total);
  }
  Table table{"NAMESPACE", "OWNER",       "TASKS",      "GPUS-HELD",
              "GPU-HOURS", "UTILISATION", "PEAK-MEMORY"};
  for (const OwnerUsage& row : rows) {
    const auto utilisation = row.utilisation();
    table.add({row.ns, or_none(row.owner), std::to_string(row.tasks), std::to_string(row.gpus_held),
               fmt::format("{:.3f}", gpu_hours(row)),
               or_none(utilisation ? format_percent(*utilisation) : ""),
               or_none(row.peak_memory_mib ? fmt::format("{}Mi", *row.peak_memory_mib) : "")});
  }
  table.print();
}

int report_usage(const Arguments& arguments) {
  Session session(arguments);
  const std::vector<Task> tasks = list(session, all_tasks(session.scope()));
  const std::vector<OwnerUsage> rows = tally_usage(tasks, session.now());
  if (!arguments.output.empty()) {
    Json items = Json::array();
    for (const OwnerUsage& row : rows) {
      const auto utilisation = row.utilisation();
      items.push_back(
          {{"namespace", row.ns},
           {"owner", row.owner},
           {"tasks", row.tasks},
           {"gpusHeld", row.gpus_held},
           {"gpuSeconds", row.gpu_seconds},
           {"gpuHours", gpu_hours(row)},
           {"utilisationPercent", utilisation ? Json(100 * *utilisation) : Json()},
           {"peakMemoryMiB", row.peak_memory_mib ? Json(*row.peak_memory_mib) : Json()}});
    }
    print_structured({{"items", items}}, arguments.output);
  } else if (rows.empty()) {
    note(session.scope().empty() ? "There are no TaskWorkers."
                                 : "There are no TaskWorkers in namespace " + session.ns() + ".");
  } else {
    print_usage_table(rows);
  }
  return kSuccess;
}

}  // namespace

Action declare_usage(CLI::App& app, Arguments& arguments) {
  app.footer(
      "A GPU counts from its grant to its settlement, reserved and fenced time included.\n"
      "Utilisation and the peak memory of one GPU are as the node agent measured them.\n"
      "A TaskWorker that has been deleted no longer counts.");
  add_scope(app, arguments);
  add_output(app, arguments);
  add_connection(app, arguments);
  return [&arguments] { return report_usage(arguments); };
}

}  // namespace taskworker::cli
