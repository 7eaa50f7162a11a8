#include "api/worker_container.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/quantity.hpp"

namespace taskworker::api {

std::string worker_name(const Json& spec, std::string_view gpu_resource) {
  if (const Json& named = member(spec, "workerContainer"); named.is_string()) return as_text(named);
  const auto containers = elements(member(spec, "template", "spec", "containers"));
  for (const Json& container : containers) {
    for (const char* list : {"limits", "requests"}) {
      if (as_quantity(member(container, "resources", list, gpu_resource), Unit::Whole) > 0) {
        return as_text(member(container, "name"));
      }
    }
  }
  return containers.empty() ? "" : as_text(member(containers.front(), "name"));
}

std::size_t index_of_container(const Json& pod_spec, const std::string& name) {
  const auto containers = elements(member(pod_spec, "containers"));
  const auto found = std::ranges::find(
      containers, name, [](const Json& each) { return as_text(member(each, "name")); });
  return static_cast<std::size_t>(found - containers.begin());
}

Json& container_named(Json& pod_spec, const std::string& name) {
  return pod_spec["containers"].at(index_of_container(pod_spec, name));
}

}  // namespace taskworker::api
