// Where a pod or a volume may go. Those that read throw InvalidInput.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/field.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

inline constexpr char kRequiredAffinity[] = "requiredDuringSchedulingIgnoredDuringExecution";

// From an object with nodeSelectorTerms. Empty only if `selector` is absent.
std::vector<SelectorTerm> read_selector_terms(const Field& selector);

// These take a pod's spec.
std::vector<NodeSelector> read_node_selectors(const Field& spec);
std::vector<Toleration> read_tolerations(const Field& spec);
std::vector<std::string> read_volume_claims(const Field& spec);
std::vector<DeviceClaimUse> read_device_claims(const Field& spec);

// What a task needs now that the API server has made this of its pod. Null if nothing has changed.
std::shared_ptr<const SchedulingSpec> read_as_admitted(const SchedulingSpec& written,
                                                       const Json& pod,
                                                       std::string_view gpu_resource);

// Adds to a pod's required node affinity. With several `terms`, one of them must hold.
void require_of_node(Json& spec, const Json& terms);
void require_of_node(Json& spec, const char* list, std::string_view key, const char* op,
                     const std::vector<std::string>& values);
void require_gpu_memory(Json& spec, std::int64_t memory_mib);

}  // namespace taskworker::api
