#include "api/node.hpp"

#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "api/names.hpp"
#include "api/pod_load.hpp"
#include "api/quantity.hpp"
#include "api/text.hpp"

namespace taskworker::api {

Node decode_node(const Json& object, std::string_view gpu_resource) {
  const Json& spec = member(object, "spec");
  const Json& status = member(object, "status");
  const Json& ready = find_element(member(status, "conditions"), "type", "Ready");

  Node node{
      .name = as_text(member(object, "metadata", "name")),
      .version = version_of(object),
      .machine = {.system_uuid = clip(as_text(member(status, "nodeInfo", "systemUUID")), kMaxId),
                  .boot_id = clip(as_text(member(status, "nodeInfo", "bootID")), kMaxId),
                  .seen_at = version_of(object)},
      .ready = as_text(member(ready, "status")) == "True",
      .cordoned = is_true(member(spec, "unschedulable")),
      .allocatable = as_resources(member(status, "allocatable"), gpu_resource),
      .gpu_capacity =
          as_quantity(member(status, "capacity", gpu_resource), Unit::Whole).value_or(0),
      .has_permits = as_quantity(member(status, "allocatable", kPermitResource), Unit::Whole) > 0};
  // A kubelet keeps a device plugin's resource listed, also across its own restart.
  if (node.ready && !member(status, "capacity", kPermitResource).is_null()) {
    node.agent_due_since = as_time(member(ready, "lastTransitionTime"));
  }
  if (const auto* labels = member(object, "metadata", "labels").get_ptr<const Json::object_t*>()) {
    for (const auto& [key, value] : *labels) node.labels.emplace(key, as_text(value));
  }
  for (const Json& taint : elements(member(spec, "taints"))) {
    node.taints.push_back({.key = as_text(member(taint, "key")),
                           .value = as_text(member(taint, "value")),
                           .effect = as_text(member(taint, "effect"))});
  }
  return node;
}

}  // namespace taskworker::api
