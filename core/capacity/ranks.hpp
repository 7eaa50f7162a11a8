#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/model/node_inventory.hpp"

namespace taskworker {

// Each node's Rv1 rank. A leader whose cache is behind makes ranks up, and they give way to those
// that the NodeInventories have on record.
class Ranks {
 public:
  using Inventories = std::map<std::string, NodeInventory>;

  rv1::Id of(const std::string& node);  // Makes one up if need be.
  [[nodiscard]] bool has(const std::string& node) const { return ranks_.contains(node); }
  void forget(const std::string& node);

  // Takes the node's rank from its inventory, unless another has it on record too and was first.
  // Returns the nodes whose rank has changed.
  std::vector<std::string> adopt(const std::string& node, const Inventories& stored);

 private:
  void assign(const std::string& node, rv1::Id rank);

  std::map<std::string, rv1::Id> ranks_;
  std::map<rv1::Id, std::string> nodes_;
  rv1::Id next_ = 0;
};

}  // namespace taskworker
