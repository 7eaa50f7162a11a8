#pragma once

#include "api/json.hpp"
#include "core/capacity/sharing.hpp"

namespace taskworker::api {

GpuShare decode_share(const Json& object);

}  // namespace taskworker::api
