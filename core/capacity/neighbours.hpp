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
    for (const auto& claim : neighbour.volume_claims) by_claim_.insert(claim, neighbour.uid);
  }

  // Returns its node, if it was known.
  std::optional<std::string> remove(const Uid& uid) {
    const auto removed = by_uid_.extract(uid);
    if (!removed) return std::nullopt;
    const Neighbour& neighbour = removed.mapped();
    Resources& load = by_node_[neighbour.node];
    load -= neighbour.load;
    if (load == Resources{}) by_node_.erase(neighbour.node);
    for (const auto& claim : neighbour.volume_claims) by_claim_.erase(claim, neighbour.uid);
    return neighbour.node;
  }

  [[nodiscard]] Resources on(const std::string& node) const {
    const Resources* load = lookup(by_node_, node);
    return load ? *load : Resources{};
  }
  [[nodiscard]] const std::set<Uid>& mounting(const std::string& claim) const {
    return by_claim_[claim];
  }
  [[nodiscard]] const std::map<Uid, Neighbour>& all() const { return by_uid_; }

 private:
  std::map<Uid, Neighbour> by_uid_;
  std::map<std::string, Resources> by_node_;
  Index<std::string> by_claim_;
};

}  // namespace taskworker
