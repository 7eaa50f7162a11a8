#pragma once

#include "api/json.hpp"
#include "core/model/grant.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker::api {

// The entries of a worker's `env` that stand in for torchrun's flags.
Json torchrun_variables(const SchedulingSpec& needs, const Assignment& assignment);

}  // namespace taskworker::api
