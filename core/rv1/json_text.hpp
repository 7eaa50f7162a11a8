// JSON from an untrusted source. nlohmann_json copies, compares and prints by recursion, so a
// deeply nested value would overflow the stack.
#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "error.hpp"

namespace rv1 {

inline constexpr std::size_t kMaxJsonDepth = 256;  // Arrays and objects within one another.

// Throws Error if `text` is malformed or, before building anything, if it is nested too deeply.
nlohmann::json parse_json(std::string_view text);

// Throws Error if `json` would be nested too deeply inside `enclosing` more levels.
void check_json_depth(const nlohmann::json& json, std::size_t enclosing = 0);

}  // namespace rv1
