// What placement needs of nodes and volumes.
#pragma once

#include <string_view>

#include "api/json.hpp"
#include "core/needs.hpp"
#include "core/node.hpp"
#include "core/volumes.hpp"

namespace taskworker::api {

Node decode_node(const Json& object, std::string_view gpu_resource);
VolumeClaim decode_volume_claim(const Json& object);
Volume decode_volume(const Json& object);  // Throws InvalidInput for an unknown operator.

}  // namespace taskworker::api
