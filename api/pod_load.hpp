#pragma once

#include <string_view>

#include "api/json.hpp"
#include "core/model/resources.hpp"

namespace taskworker::api {

// What kube-scheduler counts for a pod, or will count for a template once the API server has
// defaulted its requests from its limits. Each amount saturates at kMaxAmount.
Resources pod_load(const Json& pod, std::string_view gpu_resource);

// A list of amounts, such as a node's allocatable.
Resources as_resources(const Json& list, std::string_view gpu_resource);

}  // namespace taskworker::api
