#pragma once

#include "core/node.hpp"
#include "core/rv1/idset.hpp"

namespace taskworker {

// One node as a rank of an Rv1 set.
struct Inventory {
  rv1::Id rank = 0;
  rv1::IdSet gpus;  // Slots: the kubelet picks the devices.
  rv1::IdSet cores;

  bool operator==(const Inventory&) const = default;
};

Inventory derive_inventory(const Node& node, rv1::Id rank);

}  // namespace taskworker
