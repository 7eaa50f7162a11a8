#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/grant.hpp"
#include "core/rv1/constraint.hpp"

namespace taskworker {

// Cores and GPUs of one rank.
struct Ids {
  rv1::IdSet gpus;
  rv1::IdSet cores;

  bool operator==(const Ids&) const = default;
};

// A NodeInventory's spec: what an administrator has overridden.
struct Override {
  std::optional<Ids> resources;  // From spec.R, as are the properties.
  rv1::PropertyNames properties;
  std::vector<std::string> gpu_devices;
  std::optional<Binding> binding;
  std::optional<std::string> problem;  // Why spec.R cannot be read.

  bool operator==(const Override&) const = default;
};

struct InventoryStatus {
  rv1::Id rank = 0;
  Binding binding = Binding::DevicePlugin;
  Explanation state;  // The reason is Reason::Ready if nothing holds back a grant.
  Ids total;
  Ids free;
  Ids held;
  Ids fenced;
  std::vector<Device> devices;  // With those that are away, so that they return under their ID.
  rv1::PropertyNames properties;

  bool operator==(const InventoryStatus&) const = default;
};

// One snapshot of a NodeInventory, which is named after its node.
struct NodeInventory {
  std::string name;
  Uid uid;
  Version version = 0;
  Override spec;
  std::optional<InventoryStatus> status;
};

}  // namespace taskworker
