#pragma once

#include <string_view>

#include "api/json.hpp"
#include "core/capacity/quota.hpp"

namespace taskworker::api {

// One whose scopes depend on a template limits nothing here, since a reservation has none.
Quota decode_quota(const Json& object, std::string_view gpu_resource);

}  // namespace taskworker::api
