#include "core/inventory.hpp"

#include <algorithm>

namespace taskworker {
namespace {

rv1::IdSet first_ids(std::int64_t count) {
  if (count <= 0) return {};
  return rv1::IdSet::range(0, static_cast<rv1::Id>(std::min<std::int64_t>(count - 1, rv1::kMaxId)));
}

}  // namespace

Inventory derive_inventory(const Node& node, rv1::Id rank) {
  return {.rank = rank,
          .gpus = first_ids(node.allocatable.gpus),
          .cores = first_ids(node.allocatable.milli_cpus / 1000)};
}

}  // namespace taskworker
