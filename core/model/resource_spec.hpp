// Turns the resource_spec of an NVIDIA FLARE job into what one site's worker needs.
#pragma once

#include <compare>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/invalid_input.hpp"

namespace taskworker {

// What a worker needs on one node. Zero means that it did not ask.
struct Demand {
  int gpus = 0;
  std::int64_t milli_cpus = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t gpu_memory_mib = 0;  // For each GPU: mem_per_gpu_in_GiB, rounded up.

  auto operator<=>(const Demand&) const = default;
};

// Beyond any real node, yet small enough that the demands of 30,000 workers add up safely.
inline constexpr int kMaxGpus = 4096;
inline constexpr int kMaxCpus = 65536;
inline constexpr int kMaxMemoryTib = 256;
inline constexpr int kMaxGpuMemoryGib = 65536;

struct ResolvedSpec {
  Demand demand;
  std::vector<std::string> warnings;  // Valid, but probably not what the author meant.
};

// Overrides "@default" with the entry of `site`, field by field. An empty `site` takes "@default"
// alone, and a null `spec` asks for nothing.
//
// Throws InvalidInput if any site's entry is malformed, as FLARE rejects the whole job, or if this
// site's entry is ambiguous or asks for something that cannot be enforced.
ResolvedSpec resolve_resource_spec(const nlohmann::json& spec, std::string_view site);

// The same for cj_resource_spec: CPUs may be fractional (rounded up to a thousandth), the defaults
// are 0.25 CPU and 512Mi, and asking for a GPU is an error.
ResolvedSpec resolve_coordinator_spec(const nlohmann::json& spec, std::string_view site);

}  // namespace taskworker
