#include "core/capacity/device_classes.hpp"

#include <fmt/core.h>

#include "core/model/wording.hpp"

namespace taskworker {
namespace {

const DeviceRequests* find_claim(const DeviceDirectory& devices, const std::string& ns,
                                 const std::string& name) {
  for (const auto& [uid, claim] : devices.claims()) {
    if (claim.requests.name == name && claim.requests.ns == ns) return &claim.requests;
  }
  return nullptr;
}

// The drivers are gpu.nvidia.com, gpu.amd.com and gpu.intel.com, and name their classes alike.
bool has_gpus(const std::string& name, const DeviceClass* known) {
  const std::string& text = known && !known->selectors.empty() ? known->selectors : name;
  return text.find("gpu.") != std::string::npos || text.starts_with("mig.");
}

}  // namespace

std::optional<Explanation> DeviceClasses::check(const Task& task,
                                                const DeviceDirectory& devices) const {
  const std::string& ns = task.ref.ns;
  for (const auto& [name, from_template] : task.spec->device_claims) {
    const DeviceRequests* requests =
        from_template ? lookup(templates, ns + "/" + name) : find_claim(devices, ns, name);
    const std::string what =
        fmt::format("ResourceClaim{} {}", from_template ? "Template" : "", excerpt(name));
    if (!requests) {
      return Explanation{Reason::ClaimMissing,
                         fmt::format("Waiting for {}: create it in namespace {}.", what, ns)};
    }
    for (const std::string& device_class : requests->classes) {
      if (!has_gpus(device_class, lookup(classes, device_class))) continue;
      return Explanation{
          Reason::InvalidSpec,
          fmt::format("spec.template.spec.resourceClaims: {} would take GPUs of the class {} that "
                      "were not granted; remove it and set num_of_gpus in resource_spec",
                      what, device_class)};
    }
  }
  return std::nullopt;
}

}  // namespace taskworker
