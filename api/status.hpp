#pragma once

#include "api/json.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// A status comes back from the API server exactly, if its text is valid UTF-8 within the limits.
// Other text is clipped, since a refused status would leave its task stuck.
Json encode_status(const TaskStatus& status);

// Skips conditions that this version does not know.
TaskStatus decode_status(const Json& object);

}  // namespace taskworker::api
