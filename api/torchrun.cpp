#include "api/torchrun.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/names.hpp"

namespace taskworker::api {

Json torchrun_variables(const SchedulingSpec& needs, const Assignment& assignment) {
  Json variables = Json::array();
  const auto set = [&](const char* name, int value) {
    variables.push_back({{"name", name}, {"value", std::to_string(value)}});
  };
  set("PET_NNODES", needs.nodes);
  set("PET_NODE_RANK", assignment.member);
  set("PET_NPROC_PER_NODE", std::max(needs.demand.gpus, 1));
  set("PET_MASTER_PORT", 29500);

  // No address exists yet. The others get member 0's as their gates are lifted, so no DNS is
  // needed.
  Json& address = variables.emplace_back(Json{{"name", "PET_MASTER_ADDR"}});
  address["valueFrom"]["fieldRef"]["fieldPath"] =
      assignment.member == 0 ? "status.podIP"
                             : fmt::format("metadata.annotations['{}']", kRendezvousAnnotation);
  return variables;
}

}  // namespace taskworker::api
