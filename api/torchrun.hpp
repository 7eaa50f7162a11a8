#pragma once

#include "api/json.hpp"
#include "core/grant.hpp"
#include "core/needs.hpp"

namespace taskworker::api {

// The entries of a worker's `env` that stand in for torchrun's flags.
Json torchrun_variables(const Needs& needs, const Assignment& assignment);

}  // namespace taskworker::api
