#pragma once

#include <string>

#include "core/model/scheduling_spec.hpp"

namespace taskworker::sim {

// {"properties": [property]}. It is in a file of its own, as the model's only use of JSON.
Constraints constraint_on(const std::string& property);

}  // namespace taskworker::sim
