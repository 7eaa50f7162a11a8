// Conditions on a node's rank, host name and properties (Flux RFC 31).
#pragma once

#include <cstddef>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "hostlist.hpp"
#include "idset.hpp"

namespace rv1 {

class ResourceSet;

// The properties of one node.
using PropertyNames = std::set<std::string, std::less<>>;

class Constraint {
 public:
  static constexpr std::size_t kMaxDepth = 64;           // Operators within one another.
  static constexpr std::size_t kMaxOperands = 4096;      // Of all operators together.
  static constexpr std::size_t kMaxTextBytes = 1 << 16;  // Of all string operands together.

  // Matches every node, as {} does.
  Constraint() = default;

  // Reads an object with one of the operators "properties", "hostlist", "ranks", "and", "or" and
  // "not". Checks every branch, and throws Error with the path to what is malformed or over a
  // limit.
  static Constraint parse(const nlohmann::json& json);

  // Allocates nothing, and so never expands a hostlist.
  bool matches(Id rank, std::string_view host, const PropertyNames& properties) const;

  // The ranks of `set` that match. Much faster than asking node by node.
  IdSet matching_ranks(const ResourceSet& set) const;

 private:
  enum class Operator { kAnd, kOr, kNot, kProperty, kHostlist, kRanks };
  class Parser;

  explicit Constraint(Operator op) : operator_(op) {}
  IdSet select(const ResourceSet& set, IdSet candidates) const;

  Operator operator_ = Operator::kAnd;
  std::vector<Constraint> operands_;  // kAnd, kOr, and kNot (exactly one).
  std::string property_;
  Hostlist hosts_;
  IdSet ranks_;
};

}  // namespace rv1
