#include "core/capacity/ranks.hpp"

#include <algorithm>

#include "core/model/index.hpp"

namespace taskworker {

rv1::Id Ranks::of(const std::string& node) {
  if (!has(node)) assign(node, next_);
  return ranks_.at(node);
}

void Ranks::forget(const std::string& node) {
  if (const auto removed = ranks_.extract(node)) nodes_.erase(removed.mapped());
}

void Ranks::assign(const std::string& node, rv1::Id rank) {
  ranks_.emplace(node, rank);
  nodes_.emplace(rank, node);
  next_ = std::max(next_, rank + 1);
}

std::vector<std::string> Ranks::adopt(const std::string& node, const Inventories& stored) {
  const auto on_record = [&](const std::string& name) {
    const NodeInventory* inventory = lookup(stored, name);
    return inventory && inventory->status ? std::optional(inventory->status->rank) : std::nullopt;
  };
  const auto rank = on_record(node);
  const rv1::Id* own = lookup(ranks_, node);
  if (!rank || (own && *own == *rank)) return {};
  const std::string* holder = lookup(nodes_, *rank);
  if (holder && on_record(*holder) == rank) return {};

  std::vector<std::string> changed{node};
  if (holder) changed.push_back(*holder);
  for (const std::string& each : changed) forget(each);
  assign(node, *rank);
  if (changed.size() > 1) assign(changed.back(), next_);
  return changed;
}

}  // namespace taskworker
