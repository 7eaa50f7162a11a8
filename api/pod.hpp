#pragma once

#include <string_view>

#include "api/json.hpp"
#include "api/names.hpp"
#include "core/model/node.hpp"
#include "core/model/pod.hpp"

namespace taskworker::api {

// A worker's pod. If its assignment is damaged, that has attempt 0 and only names the task.
Pod decode_pod(const Json& object, std::string_view gpu_resource = kDefaultGpuResource);

// Any other pod.
Neighbour decode_neighbour(const Json& object, std::string_view gpu_resource);

// A strategic merge patch. It is conditional on the pod's UID but not on its version, and leaves
// other people's gates and finalizers alone.
Json encode_patch(const Pod& pod, const PodPatch& change);

}  // namespace taskworker::api
