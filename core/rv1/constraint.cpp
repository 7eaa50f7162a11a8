#include "constraint.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "resource_set.hpp"

namespace rv1 {

// Counts what it reads, so that it stops at a limit however large the input is.
class Constraint::Parser {
 public:
  Constraint read(const nlohmann::json& json) {
    if (!json.is_object()) fail("must be an object, such as {\"properties\": [\"ssd\"]}");
    if (json.empty()) return {};
    if (json.size() > 1) fail("has several operators; combine them with \"and\"");
    if (path_.size() == kMaxDepth) {
      throw Error("constraint: is nested more than " + std::to_string(kMaxDepth) + " deep");
    }
    const std::string& name = json.begin().key();
    const nlohmann::json& operands = json.begin().value();
    Constraint constraint(operator_named(name));
    if (!operands.is_array()) fail(quote(name) + " takes an array");
    if (name == "not" && operands.size() > 1) fail("\"not\" takes one constraint");
    operand_count_ += operands.size();
    if (operand_count_ > kMaxOperands) {
      throw Error("constraint: has more than " + std::to_string(kMaxOperands) + " operands");
    }

    path_.push_back({name});
    for (const nlohmann::json& operand : operands) {
      read_operand(name, operand, constraint);
      ++path_.back().index;
    }
    path_.pop_back();

    // The RFC has an empty "or" match everything, and an empty "not" nothing.
    if (name == "or" && operands.empty()) return {};
    if (name == "not" && operands.empty()) constraint.operands_.emplace_back();
    return constraint;
  }

 private:
  struct Step {
    std::string_view name;
    std::size_t index = 0;
  };

  Operator operator_named(std::string_view name) const {
    if (name == "and" || name == "properties") return Operator::kAnd;
    if (name == "or") return Operator::kOr;
    if (name == "not") return Operator::kNot;
    if (name == "hostlist") return Operator::kHostlist;
    if (name == "ranks") return Operator::kRanks;
    fail("unknown operator " + quote(name) + "; use properties, hostlist, ranks, and, or or not");
  }

  void read_operand(std::string_view name, const nlohmann::json& operand, Constraint& parent) {
    if (name == "properties") {
      parent.operands_.push_back(property_test(read_text(operand)));
    } else if (name == "hostlist") {
      parent.hosts_.append(read_as<Hostlist>(operand));
    } else if (name == "ranks") {
      parent.ranks_ |= read_as<IdSet>(operand);
    } else {
      parent.operands_.push_back(read(operand));
    }
  }

  static Constraint property_test(std::string_view text) {
    const bool negated = text.starts_with('^');
    Constraint test(Operator::kProperty);
    test.property_ = text.substr(negated ? 1 : 0);
    if (!negated) return test;
    Constraint negation(Operator::kNot);
    negation.operands_.push_back(std::move(test));
    return negation;
  }

  std::string_view read_text(const nlohmann::json& operand) {
    if (!operand.is_string()) fail("must be a string");
    const auto& text = operand.get_ref<const std::string&>();
    text_bytes_ += text.size();
    if (text_bytes_ > kMaxTextBytes) {
      throw Error("constraint: has more than " + std::to_string(kMaxTextBytes) + " bytes of text");
    }
    return text;
  }

  template <typename Parsed>
  Parsed read_as(const nlohmann::json& operand) {
    const std::string_view text = read_text(operand);
    try {
      return Parsed::parse(text);
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  [[noreturn]] void fail(const std::string& problem) const {
    std::string where = "constraint";
    for (const auto& [name, index] : path_) {
      where += "." + std::string(name) + "[" + std::to_string(index) + "]";
    }
    throw Error(where + ": " + problem);
  }

  std::vector<Step> path_;
  std::size_t operand_count_ = 0;
  std::size_t text_bytes_ = 0;
};

Constraint Constraint::parse(const nlohmann::json& json) { return Parser().read(json); }

bool Constraint::matches(Id rank, std::string_view host, const PropertyNames& properties) const {
  const auto holds = [&](const Constraint& operand) {
    return operand.matches(rank, host, properties);
  };
  switch (operator_) {
    case Operator::kAnd: return std::ranges::all_of(operands_, holds);
    case Operator::kOr: return std::ranges::any_of(operands_, holds);
    case Operator::kNot: return !holds(operands_.front());
    case Operator::kProperty: return properties.contains(property_);
    case Operator::kHostlist: return hosts_.contains(host);
    case Operator::kRanks: return ranks_.contains(rank);
  }
  return false;
}

IdSet Constraint::matching_ranks(const ResourceSet& set) const { return select(set, set.ranks()); }

IdSet Constraint::select(const ResourceSet& set, IdSet candidates) const {
  switch (operator_) {
    case Operator::kAnd:
      for (const Constraint& operand : operands_) candidates = operand.select(set, candidates);
      return candidates;
    case Operator::kOr: {
      IdSet unmatched = candidates;
      for (const Constraint& operand : operands_) unmatched -= operand.select(set, unmatched);
      return candidates - unmatched;
    }
    case Operator::kNot: return candidates - operands_.front().select(set, candidates);
    case Operator::kProperty: {
      const auto found = set.properties().find(property_);
      return found == set.properties().end() ? IdSet() : candidates & found->second;
    }
    case Operator::kHostlist: {
      IdSet::Builder listed;
      for (const Node& node : set.nodes()) {
        if (hosts_.contains(node.host)) listed.add(node.rank);
      }
      return candidates & listed.build();
    }
    case Operator::kRanks: return candidates & ranks_;
  }
  return {};
}

}  // namespace rv1
