#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "kube/result.hpp"

// Reading JSON that came from elsewhere. None of these throws, whatever its shape.
namespace kube::detail {

// A discarded value if `text` is not JSON.
nlohmann::json parse_json(std::string_view text);

// Null if there is no such member.
const nlohmann::json& member(const nlohmann::json& object, std::string_view name);

// Empty if there is no such string.
std::string text_of(const nlohmann::json& object, std::string_view name);

// The error that a Status object describes. `code` is used if it gives none.
Error status_error(const nlohmann::json& status, int code);

// The error in a failed answer, whose body may also be a proxy's plain text.
Error answer_error(int code, std::string_view body);

}  // namespace kube::detail
