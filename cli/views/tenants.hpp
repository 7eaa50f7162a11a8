// How each namespace stands to its GPUShare.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/json.hpp"
#include "cli/views/survey.hpp"

namespace taskworker::cli {

struct Tenant {
  GpuShare share;  // The default terms, if it has none.
  std::int64_t gpus_held = 0;
  double recent_gpu_seconds = 0;
  std::optional<double> part_of_use;  // From 0 to 1, if all namespaces' use is in sight.
};

// The namespaces that have a GPUShare or a task, by name. Empty if no GPUShare is in sight.
// Use is rebuilt from the tasks, as a new leader does it, so it leaves out those that were deleted.
std::vector<Tenant> tally_tenants(const Survey& survey);

// "Namespace lab holds 3 GPUs, with a limit of 4 and a weight of 2. It has had 40% of ..."
std::string describe_tenant(const Tenant& tenant);

api::Json encode_terms(const GpuShare& share);
api::Json encode_tenant(const Tenant& tenant);

}  // namespace taskworker::cli
