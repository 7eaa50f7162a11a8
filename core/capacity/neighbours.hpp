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
    by_node_[neighbour.node][neighbour.priority] += neighbour.load;
    count(priorities_, neighbour.priority, 1);
    for (const auto& claim : neighbour.volume_claims) by_claim_.insert(claim, neighbour.uid);
  }

  // Returns its node, if it was known.
  std::optional<std::string> remove(const Uid& uid) {
    const auto removed = by_uid_.extract(uid);
    if (!removed) return std::nullopt;
    const Neighbour& neighbour = removed.mapped();
    auto& loads = by_node_[neighbour.node];
    loads[neighbour.priority] -= neighbour.load;
    if (loads[neighbour.priority] == Resources{}) loads.erase(neighbour.priority);
    if (loads.empty()) by_node_.erase(neighbour.node);
    count(priorities_, neighbour.priority, -1);
    for (const auto& claim : neighbour.volume_claims) by_claim_.erase(claim, neighbour.uid);
    return neighbour.node;
  }

  // Of those with a lower priority, if one is given.
  [[nodiscard]] Resources on(const std::string& node, std::optional<int> below = {}) const {
    Resources sum;
    if (const auto* loads = lookup(by_node_, node)) {
      for (const auto& [priority, load] : *loads) {
        if (!below || priority < *below) sum += load;
      }
    }
    return sum;
  }
  [[nodiscard]] bool any_below(std::optional<int> priority) const {
    return !priorities_.empty() && priorities_.begin()->first < priority;
  }
  [[nodiscard]] const std::set<Uid>& mounting(const std::string& claim) const {
    return by_claim_[claim];
  }
  [[nodiscard]] const std::map<Uid, Neighbour>& all() const { return by_uid_; }

 private:
  std::map<Uid, Neighbour> by_uid_;
  std::map<std::string, std::map<int, Resources>> by_node_;  // And by priority.
  std::map<int, int> priorities_;
  Index<std::string> by_claim_;
};

}  // namespace taskworker
