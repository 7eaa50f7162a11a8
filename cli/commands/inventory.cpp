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

struct InventoryFlags {
  std::string set;
};

const Ids& set_named(const InventoryStatus& status, std::string_view name) {
  if (name == "free") return status.free;
  if (name == "held") return status.held;
  return name == "fenced" ? status.fenced : status.total;
}

int export_inventory(const Arguments& arguments, const InventoryFlags& flags) {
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
      const auto& [gpus, cores] = set_named(*status, flags.set);
      cluster.add_node({status->rank, name, cores, gpus}, status->properties);
    } catch (const rv1::Error& error) {
      note(fmt::format("Warning: node {} is left out: {}.", name, error.what()));
    }
  }
  print_structured(cluster.to_json(), arguments.output);
  return kSuccess;
}

}  // namespace

Action declare_inventory(CLI::App& app, Arguments& arguments) {
  app.footer("  kubectl taskworker inventory --set free | kubectl taskworker rv1 dumps -");
  const auto flags = std::make_shared<InventoryFlags>();
  app.add_option("--set", flags->set, "Which (default total)")
      ->check(one_of({"total", "free", "held", "fenced"}));
  add_output(app, arguments);
  add_connection(app, arguments);
  return [&arguments, flags] { return export_inventory(arguments, *flags); };
}

}  // namespace taskworker::cli
