#pragma once

#include <string>

#include "api/names.hpp"

namespace taskworker::api {

// The administrator's choices that decide what an object means.
struct Settings {
  std::string site;  // For tasks that name none.
  std::string gpu_resource = kDefaultGpuResource;
  bool passthrough = false;
  std::string runner_image;  // Has /usr/bin/taskworker-run. Without it, tasks with staging wait.
};

}  // namespace taskworker::api
