#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/capacity/devices.hpp"
#include "core/model/node.hpp"
#include "core/model/node_inventory.hpp"
#include "core/model/node_report.hpp"

namespace taskworker {

// One node as a rank of an Rv1 set.
struct Inventory {
  rv1::Id rank = 0;
  Binding binding = Binding::DevicePlugin;
  Ids ids;

  // For exact bindings: the devices behind `ids.gpus` in the order in which they are granted, and
  // then any that were here before.
  std::vector<Device> devices;
  rv1::IdSet taken;  // By other DRA claims.

  std::map<std::int64_t, rv1::IdSet> by_memory;  // In MiB, where that is known.
  rv1::PropertyNames features;                   // Its properties other than the node's labels.
  bool mixed = false;  // It has GPUs that its labels do not describe, so they count for none.
  std::int64_t unhealthy = 0;  // GPUs that the device plugin or the agent keeps back.
  std::string agent;           // The ID of the node's agent, while pods can get its permit.
  bool unclean = false;        // That agent is still stopping a worker that nothing fences.

  std::optional<std::string> invalid;  // The override is wrong, so nothing is granted here.
  std::optional<Explanation> caveat;   // Why it has fewer GPUs than one might think.

  // The GPUs that are known to have this much memory. All of them, for 0.
  [[nodiscard]] rv1::IdSet gpus_with(std::int64_t memory_mib) const;

  bool operator==(const Inventory&) const = default;
};

struct InventorySources {
  const Node& node;
  const Override& spec;
  std::vector<PublishedGpu> published;
  std::vector<Device> known;  // Devices keep these IDs. Of two that conflict, the first wins.
  const NodeReport* report = nullptr;  // From this boot.
};

Inventory derive_inventory(const InventorySources& sources, rv1::Id rank);

// The features, and each label as `key=value`; also as `key` if its value is "true" or empty.
rv1::PropertyNames properties_of(const Node& node, const Inventory& inventory);

}  // namespace taskworker
