#include "api/scheduling.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/names.hpp"
#include "api/pod_load.hpp"
#include "core/capacity/gpu_features.hpp"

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

std::optional<NodeSelector> read_plain_selector(const Field& spec, std::string origin) {
  SelectorTerm labels;
  for (const auto& [key, value] : spec["nodeSelector"].members()) {
    labels.labels.push_back({.key = std::string(key), .values = {value.text()}});
  }
  if (labels.labels.empty()) return std::nullopt;
  return NodeSelector{std::move(origin), {std::move(labels)}};
}

Json term_of(const char* list, std::string_view key, const char* op,
             const std::vector<std::string>& values) {
  Json term;
  term[list].push_back({{"key", key}, {"operator", op}, {"values", values}});
  return term;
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
  if (auto plain = read_plain_selector(spec, "nodeSelector"))
    selectors.push_back(*std::move(plain));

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

std::vector<DeviceClaimUse> read_device_claims(const Field& spec) {
  std::vector<DeviceClaimUse> claims;
  for (const Field& claim : spec["resourceClaims"].elements()) {
    const Field shared = claim["resourceClaimName"];
    const Field own = claim["resourceClaimTemplateName"];
    if (shared.text().empty() == own.text().empty()) {
      claim.refuse(
          "this names no one claim; set one of resourceClaimName and resourceClaimTemplateName");
    }
    claims.push_back({shared.text() + own.text(), shared.text().empty()});
  }
  return claims;
}

// Its affinity has our own pin in it. Should a webhook add to that, kube-scheduler will say so.
std::shared_ptr<const SchedulingSpec> read_as_admitted(const SchedulingSpec& written,
                                                       const Json& pod,
                                                       std::string_view gpu_resource) {
  const Field spec(member(pod, "spec"), "spec");
  SchedulingSpec needs = written;
  needs.load = pod_load(pod, gpu_resource);
  needs.load.gpus = written.load.gpus;
  needs.evicts_below = as_int(member(pod, "spec", "priority"));
  if (as_text(member(pod, "spec", "preemptionPolicy")) == "Never") needs.evicts_below.reset();
  auto plain = read_plain_selector(spec, "the nodeSelector as admitted");
  if (plain && std::ranges::count(needs.selectors, plain->terms, &NodeSelector::terms) == 0) {
    needs.selectors.push_back(*std::move(plain));
  }
  for (Toleration& toleration : read_tolerations(spec)) {
    // Every pod gets these two, and a node that is not ready gets no grant.
    const bool usual = toleration.key == "node.kubernetes.io/not-ready" ||
                       toleration.key == "node.kubernetes.io/unreachable";
    if (usual || toleration.key == kPermitResource ||
        std::ranges::count(needs.tolerations, toleration) > 0)
      continue;
    needs.tolerations.push_back(std::move(toleration));
  }
  return needs == written ? nullptr : std::make_shared<const SchedulingSpec>(std::move(needs));
}

// Terms are alternatives, so each of the pod's is joined with each of ours. An empty term matches
// nothing, and stays so.
void require_of_node(Json& spec, const Json& terms) {
  Json& own = spec["affinity"]["nodeAffinity"][kRequiredAffinity]["nodeSelectorTerms"];
  Json joined = own.empty() ? terms : Json::array();
  for (const Json& term : own) {
    const bool empty =
        member(term, "matchExpressions").empty() && member(term, "matchFields").empty();
    for (const Json& ours : terms) {
      Json& both = joined.emplace_back(term);
      if (empty) break;
      for (const char* list : {"matchExpressions", "matchFields"}) {
        for (const Json& requirement : elements(member(ours, list)))
          both[list].push_back(requirement);
      }
    }
  }
  own = std::move(joined);
}

void require_of_node(Json& spec, const char* list, std::string_view key, const char* op,
                     const std::vector<std::string>& values) {
  require_of_node(spec, Json::array({term_of(list, key, op, values)}));
}

void require_gpu_memory(Json& spec, std::int64_t memory_mib) {
  if (memory_mib == 0) return;
  Json terms = Json::array(
      {term_of("matchExpressions", kGpuMemoryLabel, "Gt", {std::to_string(memory_mib - 1)})});
  if (const auto models = gke_accelerators_with(memory_mib); !models.empty()) {
    Json& on_gke =
        terms.emplace_back(term_of("matchExpressions", kGkeAcceleratorLabel, "In", models));
    on_gke["matchExpressions"].push_back(
        {{"key", kGkePartitionLabel}, {"operator", "DoesNotExist"}});
  }
  require_of_node(spec, terms);
}

}  // namespace taskworker::api
