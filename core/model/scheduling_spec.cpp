#include "core/model/scheduling_spec.hpp"

#include <algorithm>

#include "core/model/wording.hpp"

namespace taskworker {
namespace {

// `value` is null if the node lacks the key.
bool holds(const Requirement& requirement, const std::string* value) {
  using enum Requirement::Operator;
  const auto& values = requirement.values;
  const bool listed = value && std::ranges::find(values, *value) != values.end();
  switch (requirement.op) {
    case In: return listed;
    case NotIn: return !listed;
    case Exists: return value != nullptr;
    case DoesNotExist: return value == nullptr;
    case Gt:
    case Lt: break;
  }
  if (!value || values.size() != 1) return false;
  const auto actual = whole_number(*value);
  const auto bound = whole_number(values.front());
  return actual && bound && (requirement.op == Gt ? *actual > *bound : *actual < *bound);
}

bool term_matches(const SelectorTerm& term, const Node& node) {
  const auto on_labels = [&](const Requirement& requirement) {
    const auto label = node.labels.find(requirement.key);
    return holds(requirement, label == node.labels.end() ? nullptr : &label->second);
  };
  const auto on_name = [&](const Requirement& requirement) {
    return holds(requirement, &node.name);
  };
  if (term.labels.empty() && term.names.empty()) return false;
  return std::ranges::all_of(term.labels, on_labels) && std::ranges::all_of(term.names, on_name);
}

}  // namespace

NodeSelector NodeSelector::only(std::string origin, const std::vector<std::string>& nodes) {
  return {std::move(origin), {{.names = {{"metadata.name", Requirement::Operator::In, nodes}}}}};
}

NodeSelector NodeSelector::all_but(std::string origin, const std::vector<std::string>& nodes) {
  return {std::move(origin), {{.names = {{"metadata.name", Requirement::Operator::NotIn, nodes}}}}};
}

bool NodeSelector::matches(const Node& node) const {
  return std::ranges::any_of(terms, [&](const auto& term) { return term_matches(term, node); });
}

bool Toleration::tolerates(const Taint& taint) const {
  return (effect.empty() || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (any_value || value == taint.value);
}

}  // namespace taskworker
