// Output for programs. It is plain ASCII, so it is safe on a terminal too.
#pragma once

#include <string>

#include "api/json.hpp"
#include "cli/arguments.hpp"

namespace taskworker::cli {

using api::Json;

std::string to_yaml(const Json& value);

// As YAML with `-o yaml`, and otherwise as JSON.
void print_structured(const Json& value, const Arguments& arguments);

}  // namespace taskworker::cli
