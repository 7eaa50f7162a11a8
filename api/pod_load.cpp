#include "api/pod_load.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "api/names.hpp"
#include "api/quantity.hpp"

namespace taskworker::api {
namespace {

// Reads one resource from a pod's resource lists.
struct Meter {
  std::string_view resource;
  Unit unit;

  [[nodiscard]] std::optional<std::int64_t> in(const Json& list) const {
    return as_quantity(member(list, resource), unit);
  }

  [[nodiscard]] std::int64_t of_container(const Json& container, const Json& statuses) const {
    const Json& resources = member(container, "resources");
    std::optional<std::int64_t> asked = in(member(resources, "requests"));
    if (!asked) asked = in(member(resources, "limits"));
    // While a container is being resized, the larger size counts.
    const Json& status = find_element(statuses, "name", as_text(member(container, "name")));
    return std::max({asked.value_or(0), in(member(status, "allocatedResources")).value_or(0),
                     in(member(status, "resources", "requests")).value_or(0)});
  }

  // The peak: each init container runs beside the sidecars before it, and the rest all together.
  [[nodiscard]] std::int64_t of_containers(const Json& spec, const Json& status) const {
    std::int64_t running = 0;
    std::int64_t peak = 0;
    for (const Json& container : elements(member(spec, "initContainers"))) {
      const std::int64_t amount = of_container(container, member(status, "initContainerStatuses"));
      peak = std::max(peak, running + amount);
      if (as_text(member(container, "restartPolicy")) == "Always") {
        running = std::min(running + amount, kMaxAmount);
      }
    }
    for (const Json& container : elements(member(spec, "containers"))) {
      const std::int64_t amount = of_container(container, member(status, "containerStatuses"));
      running = std::min(running + amount, kMaxAmount);
    }
    return std::max(peak, running);
  }

  [[nodiscard]] std::int64_t of_pod(const Json& pod) const {
    const Json& spec = member(pod, "spec");
    std::int64_t amount = of_containers(spec, member(pod, "status"));
    // A pod-level request replaces the containers'. It defaults to theirs, and then to its limit.
    if (amount == 0) amount = in(member(spec, "resources", "limits")).value_or(0);
    amount = in(member(spec, "resources", "requests")).value_or(amount);
    return std::min(amount + in(member(spec, "overhead")).value_or(0), kMaxAmount);
  }
};

// Calls `take` with each name in `list` that Resources has no member for. Permits never run out.
template <class Take>
void for_each_other(const Json& list, std::string_view gpu_resource, Take take) {
  const auto* amounts = list.get_ptr<const Json::object_t*>();
  if (!amounts) return;
  for (const auto& [name, amount] : *amounts) {
    const bool has_member =
        name == "cpu" || name == "memory" || name == "pods" || name == gpu_resource;
    if (!has_member && name != kPermitResource) take(name);
  }
}

}  // namespace

Resources as_resources(const Json& list, std::string_view gpu_resource) {
  const auto amount = [&](std::string_view name, Unit unit) {
    return Meter{name, unit}.in(list).value_or(0);
  };
  Resources all{amount(gpu_resource, Unit::Whole), amount("cpu", Unit::Milli),
                amount("memory", Unit::Whole), amount("pods", Unit::Whole)};
  for_each_other(list, gpu_resource, [&](const std::string& name) {
    if (const auto found = amount(name, Unit::Whole)) all.other[name] = found;
  });
  return all;
}

Resources pod_load(const Json& pod, std::string_view gpu_resource) {
  Resources load{.gpus = Meter{gpu_resource, Unit::Whole}.of_pod(pod),
                 .milli_cpus = Meter{"cpu", Unit::Milli}.of_pod(pod),
                 .memory_bytes = Meter{"memory", Unit::Whole}.of_pod(pod),
                 .pods = 1};
  const auto count = [&](const std::string& name) {
    if (load.other.size() == kMaxOtherResources) return;  // kube-scheduler answers for the rest.
    if (const auto amount = Meter{name, Unit::Whole}.of_pod(pod)) load.other[name] = amount;
  };
  const auto count_all_of = [&](const Json& owner) {
    for (const char* list : {"requests", "limits"}) {
      for_each_other(member(owner, "resources", list), gpu_resource, count);
    }
  };
  const Json& spec = member(pod, "spec");
  count_all_of(spec);
  for_each_other(member(spec, "overhead"), gpu_resource, count);
  for (const char* list : {"containers", "initContainers"}) {
    std::ranges::for_each(elements(member(spec, list)), count_all_of);
  }
  return load;
}

}  // namespace taskworker::api
