#pragma once

#include <string_view>

#include "api/json.hpp"
#include "core/model/node.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker::api {

Node decode_node(const Json& object, std::string_view gpu_resource);

}  // namespace taskworker::api
