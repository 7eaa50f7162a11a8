#pragma once

#include <string_view>

#include "api/json.hpp"
#include "core/needs.hpp"
#include "core/node.hpp"

namespace taskworker::api {

Node decode_node(const Json& object, std::string_view gpu_resource);

}  // namespace taskworker::api
