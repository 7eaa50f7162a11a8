#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/node.hpp"
#include "core/model/resource_spec.hpp"
#include "core/model/resources.hpp"
#include "core/rv1/constraint.hpp"

namespace taskworker {

struct Requirement {
  enum class Operator { In, NotIn, Exists, DoesNotExist, Gt, Lt };

  std::string key;
  Operator op = Operator::In;
  std::vector<std::string> values;

  auto operator<=>(const Requirement&) const = default;
};

// A nodeSelectorTerm: all of it must hold, and an empty one matches nothing.
struct SelectorTerm {
  std::vector<Requirement> labels;
  std::vector<Requirement> names;  // matchFields, whose only key is metadata.name.

  auto operator<=>(const SelectorTerm&) const = default;
};

// Matches a node that any of its terms matches.
struct NodeSelector {
  std::string origin;  // For messages: "nodeSelector", "volume results".
  std::vector<SelectorTerm> terms;

  static NodeSelector only(std::string origin, const std::vector<std::string>& nodes);
  static NodeSelector all_but(std::string origin, const std::vector<std::string>& nodes);

  [[nodiscard]] bool matches(const Node& node) const;
  auto operator<=>(const NodeSelector&) const = default;
};

// The origin of a selector that lapses by itself.
inline constexpr char kRecentRefusal[] =
    "a recent refusal from kube-scheduler or a kubelet (see status.attempts)";

struct Toleration {
  std::string key;
  bool any_value = false;  // Operator Exists.
  std::string value;
  std::string effect;

  [[nodiscard]] bool tolerates(const Taint& taint) const;
  auto operator<=>(const Toleration&) const = default;
};

// An RFC 31 constraint, compared by its text.
struct Constraints {
  std::string text;
  std::shared_ptr<const rv1::Constraint> parsed;  // Null if there is none.

  auto operator<=>(const Constraints& other) const { return text <=> other.text; }
  bool operator==(const Constraints& other) const { return text == other.text; }
};

// All that placement knows of a task. Tasks with equal needs fit the same nodes.
struct SchedulingSpec {
  Demand demand;
  Resources load;  // What kube-scheduler will count for the whole pod, sidecars included.
  std::vector<NodeSelector> selectors;  // Every one must match.
  std::vector<Toleration> tolerations;
  Constraints constraints;
  int nodes = 1;                          // All of the above applies to each.
  std::string topology_key;               // A label whose value its nodes must share.
  std::vector<NodeSelector> preferences;  // Each holds if some node has room under it, in turn.
  std::vector<std::string> nominated;     // The nodes where others are being stopped for it.
  // kube-scheduler would evict pods of a lower priority than this for it.
  std::optional<int> evicts_below = 0;

  [[nodiscard]] std::int64_t all_gpus() const { return load.gpus * nodes; }
  auto operator<=>(const SchedulingSpec&) const = default;
};

}  // namespace taskworker
