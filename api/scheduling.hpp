// Where a pod or a volume may go. All of these throw InvalidInput.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/field.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker::api {

inline constexpr char kRequiredAffinity[] = "requiredDuringSchedulingIgnoredDuringExecution";

// From an object with nodeSelectorTerms. Empty only if `selector` is absent.
std::vector<SelectorTerm> read_selector_terms(const Field& selector);

// These three take a pod's spec.
std::vector<NodeSelector> read_node_selectors(const Field& spec);
std::vector<Toleration> read_tolerations(const Field& spec);
std::vector<std::string> read_volume_claims(const Field& spec);

}  // namespace taskworker::api
