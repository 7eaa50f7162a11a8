#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/cluster/sources.hpp"
#include "cli/commands/all.hpp"
#include "cli/output/structured.hpp"
#include "cli/output/terminal.hpp"
#include "core/rv1/error.hpp"
#include "core/rv1/resource_set.hpp"

namespace taskworker::cli {
namespace {

const Ids& set_named(const InventoryStatus& status, std::string_view name) {
  if (name == "free") return status.free;
  if (name == "held") return status.held;
  return name == "fenced" ? status.fenced : status.total;
}

int export_inventory(const Arguments& arguments) {
  Session session(arguments);
  std::vector<NodeInventory> inventories = list(session, all_inventories());
  std::ranges::sort(inventories, {}, [](const NodeInventory& each) {
    return std::pair(each.status ? each.status->rank : rv1::Id{0}, std::string_view(each.name));
  });

  rv1::ResourceSet cluster;
  for (const auto& [name, uid, version, spec, status] : inventories) {
    try {
      if (!status) throw rv1::Error("the controller has not written its status yet");
      // Merged, one node's GPUs would pass for the other's.
      if (const rv1::Node* rival = cluster.find(status->rank)) {
        throw rv1::Error(fmt::format("node {} has the same rank", rival->host));
      }
      const auto& [gpus, cores] = set_named(*status, arguments.text("set"));
      cluster.add_node({status->rank, name, cores, gpus}, status->properties);
    } catch (const rv1::Error& error) {
      note(fmt::format("Warning: node {} is left out: {}.", name, error.what()));
    }
  }
  print_structured(cluster.to_json(), arguments.text("output"));
  return kSuccess;
}

}  // namespace

Command inventory_command() {
  return {.name = "inventory",
          .summary = "Exports the cluster's GPUs and cores as one Flux resource set",
          .details = "  kubectl taskworker inventory --set free | kubectl taskworker rv1 dumps -",
          .flags = with_connection_flags(
              {{"set", 0, "SET", "Which (default total)", {"total", "free", "held", "fenced"}},
               output_flag()}),
          .run = export_inventory};
}

}  // namespace taskworker::cli
