#include "api/inventory.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "api/assignment.hpp"
#include "api/limits.hpp"
#include "api/names.hpp"
#include "api/text.hpp"
#include "core/model/names.hpp"
#include "core/rv1/resource_set.hpp"

namespace taskworker::api {
namespace {

constexpr std::array<std::pair<const char*, Ids InventoryStatus::*>, 4> kParts{{
    {"total", &InventoryStatus::total},
    {"free", &InventoryStatus::free},
    {"held", &InventoryStatus::held},
    {"fenced", &InventoryStatus::fenced},
}};

// The rank and the host name are ignored: `flux R encode` writes rank 0 on every node.
void read_resources(const Json& written, Override& spec) {
  const auto resources = rv1::ResourceSet::from_json(written);
  if (resources.nnodes() != 1) {
    throw rv1::Error(fmt::format("it has {} ranks, and must have one", resources.nnodes()));
  }
  const rv1::Node& node = resources.nodes().front();
  if (node.gpus.size() > kMaxGpusOnNode || node.cores.str().size() > kMaxIdSet) {
    throw rv1::Error(
        fmt::format("it has over {} GPUs, or too many ranges of cores", kMaxGpusOnNode));
  }
  spec.resources = {node.gpus, node.cores};
  spec.properties = resources.properties_of(node.rank);
}

Override decode_override(const Json& written) {
  Override spec{.binding = as_enum<Binding>(member(written, "binding"))};
  for (const Json& device : elements(member(written, "gpu_devices"))) {
    spec.gpu_devices.push_back(device.is_number() ? device.dump() : as_text(device));
  }
  try {
    if (const Json& resources = member(written, "R"); !resources.is_null()) {
      read_resources(resources, spec);
    }
  } catch (const rv1::Error& error) {
    spec.problem = fmt::format("spec.R: {}. Write it with `flux R encode`, or remove it.",
                               clip(error.what(), kMaxQuote));
  }
  return spec;
}

InventoryStatus decode_inventory_status(const Json& object) {
  InventoryStatus status{.rank = static_cast<rv1::Id>(as_int(member(object, "rank"))),
                         .binding = as_enum<Binding>(member(object, "binding")).value_or(Binding{}),
                         .state = as_explanation(object, kMaxMessage),
                         .devices = as_devices(member(object, "devices"))};
  for (const auto& [key, part] : kParts) {
    for (const Json& entry : elements(member(object, key, "execution", "R_lite"))) {
      status.*part = {as_idset(member(entry, "children", "gpu")),
                      as_idset(member(entry, "children", "core"))};
    }
  }
  const Json& properties = member(object, "total", "execution", "properties");
  if (const auto* names = properties.get_ptr<const Json::object_t*>()) {
    for (const auto& [name, ranks] : *names) status.properties.insert(name);
  }
  return status;
}

}  // namespace

NodeInventory decode_inventory(const Json& object) {
  const Ref ref = ref_of(object);
  NodeInventory inventory{ref.name, ref.uid, version_of(object),
                          decode_override(member(object, "spec"))};
  if (const Json& status = member(object, "status"); status.is_object()) {
    inventory.status = decode_inventory_status(status);
  }
  return inventory;
}

Json new_inventory(const std::string& node) {
  return {{"apiVersion", kApiVersion}, {"kind", "NodeInventory"}, {"metadata", {{"name", node}}}};
}

Json status_update(const NodeInventory& inventory, const InventoryStatus& status) {
  Json object = new_inventory(inventory.name);
  object["metadata"].update(conditional_metadata(inventory.uid, inventory.version));
  Json& written = object["status"];
  written = {{"rank", status.rank}, {"binding", name_of(status.binding)}};
  put_explanation(written, status.state);
  put_devices(written, status.devices);
  for (const auto& [key, part] : kParts) {
    const auto& [gpus, cores] = status.*part;
    rv1::ResourceSet resources;
    resources.add_node({status.rank, inventory.name, cores, gpus},
                       part == &InventoryStatus::total ? status.properties : rv1::PropertyNames{});
    written[key] = resources.to_json();
    written["gpus"][key] = gpus.size();
  }
  return object;
}

}  // namespace taskworker::api
