#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/model/index.hpp"
#include "core/model/node.hpp"

namespace taskworker {

// The pods that are not workers, and what they take up on each node.
class Neighbours {
 public:
  void add(const Neighbour& neighbour) {
    by_uid_.emplace(neighbour.uid, neighbour);
    by_node_[neighbour.node] += neighbour.load;
  }

  // Returns its node, if it was known.
  std::optional<std::string> remove(const Uid& uid) {
    const auto removed = by_uid_.extract(uid);
    if (!removed) return std::nullopt;
    const Neighbour& neighbour = removed.mapped();
    if ((by_node_[neighbour.node] -= neighbour.load) == Resources{}) by_node_.erase(neighbour.node);
    return neighbour.node;
  }

  [[nodiscard]] Resources on(const std::string& node) const {
    const Resources* load = lookup(by_node_, node);
    return load ? *load : Resources{};
  }
  [[nodiscard]] const std::map<Uid, Neighbour>& all() const { return by_uid_; }

 private:
  std::map<Uid, Neighbour> by_uid_;
  std::map<std::string, Resources> by_node_;
};

}  // namespace taskworker
