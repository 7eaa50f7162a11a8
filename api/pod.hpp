#pragma once

#include <string_view>

#include "api/json.hpp"
#include "core/node.hpp"
#include "core/pod.hpp"

namespace taskworker::api {

// A worker's pod. If its assignment is damaged, that has attempt 0 and only names the task.
Pod decode_pod(const Json& object);

// Any other pod.
Neighbour decode_neighbour(const Json& object, std::string_view gpu_resource);

// Strategic merge patches. They are conditional on the pod's UID but not on its version, and leave
// other people's gates and finalizers alone.
Json lift_gate_patch(const Pod& pod, const std::string& rendezvous);
Json halt_patch(const Pod& pod);
Json guard_patch(const Pod& pod, const Uid& task);
Json assignment_patch(const Pod& pod, const Assignment& assignment);
Json release_patch(const Pod& pod);

}  // namespace taskworker::api
