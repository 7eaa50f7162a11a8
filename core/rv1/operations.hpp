// The library's operations by name, from JSON to JSON, for command lines and conformance tests.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "error.hpp"

namespace rv1 {

enum class Parameter {
  kResourceSet,    // An R object.
  kConstraint,     // An RFC 31 object.
  kText,           // A string: an idset, a hostlist or a name.
  kNames,          // An array of strings.
  kOptionalRanks,  // An idset, or null or omitted for all ranks. Always last.
};

struct Operation {
  std::string_view name;  // Such as "copy_ranks".
  std::vector<Parameter> parameters;
};

std::span<const Operation> operations();

// Runs an operation on an array of `arguments`. The result is an R object (for an operation that
// works in place, its first argument afterwards), a string, an integer or an array of names.
// Throws Error for an unknown name and for any bad argument.
nlohmann::json run_operation(std::string_view name, const nlohmann::json& arguments);

}  // namespace rv1
