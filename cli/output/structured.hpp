// Output for programs. It is plain ASCII, so it is safe on a terminal too.
#pragma once

#include <string>
#include <string_view>

#include "api/json.hpp"

namespace taskworker::cli {

using api::Json;

std::string to_yaml(const Json& value);

// As YAML if `format` is "yaml", and otherwise as JSON.
void print_structured(const Json& value, std::string_view format);

}  // namespace taskworker::cli
