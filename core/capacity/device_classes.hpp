#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/capacity/devices.hpp"
#include "core/model/task.hpp"

namespace taskworker {

struct DeviceClass {
  std::string name;
  std::string selectors;  // Their CEL, one after the other.
};

// Tells a template's own claims on GPUs, which would escape its grant, from those on other devices.
struct DeviceClasses {
  std::map<std::string, DeviceClass> classes;
  std::map<std::string, DeviceRequests> templates;  // By namespace/name.

  // InvalidSpec for a claim on a GPU, and ClaimMissing while one cannot be seen.
  [[nodiscard]] std::optional<Explanation> check(const Task& task,
                                                 const DeviceDirectory& devices) const;
};

}  // namespace taskworker
