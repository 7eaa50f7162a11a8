#include "api/scheduling.hpp"

#include <array>
#include <utility>

namespace taskworker::api {
namespace {

Requirement::Operator read_operator(const Field& field) {
  using enum Requirement::Operator;
  constexpr std::array<std::pair<std::string_view, Requirement::Operator>, 6> kOperators{{
      {"In", In},
      {"NotIn", NotIn},
      {"Exists", Exists},
      {"DoesNotExist", DoesNotExist},
      {"Gt", Gt},
      {"Lt", Lt},
  }};
  for (const auto& [name, op] : kOperators) {
    if (name == field.text()) return op;
  }
  field.refuse("this is not an operator; use In, NotIn, Exists, DoesNotExist, Gt or Lt");
}

std::vector<Requirement> read_requirements(const Field& list) {
  std::vector<Requirement> requirements;
  for (const Field& entry : list.elements()) {
    Requirement requirement{.key = entry["key"].text(), .op = read_operator(entry["operator"])};
    for (const Field& value : entry["values"].elements()) {
      requirement.values.push_back(value.text());
    }
    requirements.push_back(std::move(requirement));
  }
  return requirements;
}

}  // namespace

std::vector<SelectorTerm> read_selector_terms(const Field& selector) {
  const Field list = selector["nodeSelectorTerms"];
  std::vector<SelectorTerm> terms;
  for (const Field& term : list.elements()) {
    terms.push_back({.labels = read_requirements(term["matchExpressions"]),
                     .names = read_requirements(term["matchFields"])});
  }
  if (selector.present() && terms.empty()) {
    list.refuse("with no term no node matches; add one, or remove the affinity");
  }
  return terms;
}

std::vector<NodeSelector> read_node_selectors(const Field& spec) {
  std::vector<NodeSelector> selectors;
  SelectorTerm labels;
  for (const auto& [key, value] : spec["nodeSelector"].members()) {
    labels.labels.push_back({.key = std::string(key), .values = {value.text()}});
  }
  if (!labels.labels.empty()) selectors.push_back({"nodeSelector", {std::move(labels)}});

  auto terms = read_selector_terms(spec["affinity"]["nodeAffinity"][kRequiredAffinity]);
  if (!terms.empty()) selectors.push_back({"nodeAffinity", std::move(terms)});
  return selectors;
}

std::vector<Toleration> read_tolerations(const Field& spec) {
  std::vector<Toleration> tolerations;
  for (const Field& entry : spec["tolerations"].elements()) {
    const Field op = entry["operator"];
    if (!op.text().empty() && op.text() != "Equal" && op.text() != "Exists") {
      op.refuse("this is not an operator; use Equal or Exists");
    }
    tolerations.push_back({.key = entry["key"].text(),
                           .any_value = op.text() == "Exists",
                           .value = entry["value"].text(),
                           .effect = entry["effect"].text()});
  }
  return tolerations;
}

std::vector<std::string> read_volume_claims(const Field& spec) {
  std::vector<std::string> claims;
  for (const Field& volume : spec["volumes"].elements()) {
    const Field name = volume["persistentVolumeClaim"]["claimName"];
    if (!name.text().empty()) claims.push_back(name.text());
  }
  return claims;
}

}  // namespace taskworker::api
