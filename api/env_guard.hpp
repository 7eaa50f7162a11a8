// The device plugin sets NVIDIA_VISIBLE_DEVICES, and a container's envFrom overrides that. The
// controller reads no Secrets, and a ConfigMap could change after it had looked. So the pod is
// built such that the worker's container cannot be created if envFrom has that key.
#pragma once

#include <string_view>

#include "api/json.hpp"

namespace taskworker::api {

inline constexpr char kEnvGuardVolume[] = "taskworker-env-guard";

void guard_against_env_from(Json& pod_spec, Json& worker);

// Whether a runtime's message says that the guard kept a container from starting.
bool tripped_env_guard(std::string_view message);

}  // namespace taskworker::api
