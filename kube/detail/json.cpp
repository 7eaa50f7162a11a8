#include "kube/detail/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kube/detail/text.hpp"

namespace kube::detail {

nlohmann::json parse_json(std::string_view text) {
  return nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
}

const nlohmann::json& member(const nlohmann::json& object, std::string_view name) {
  static const nlohmann::json absent;
  const auto found = object.find(std::string(name));
  return found == object.end() ? absent : *found;
}

std::string text_of(const nlohmann::json& object, std::string_view name) {
  const auto& value = member(object, name);
  return value.is_string() ? value.get<std::string>() : "";
}

Error status_error(const nlohmann::json& status, int code) {
  const auto& given = member(status, "code");
  return {given.is_number_integer() ? given.get<int>() : code, text_of(status, "reason"),
          text_of(status, "message")};
}

Error answer_error(int code, std::string_view body) {
  const auto status = parse_json(body);
  if (text_of(status, "kind") == "Status") {
    return {code, text_of(status, "reason"), text_of(status, "message")};
  }
  // The message may end in a log line or an object's status, so it is kept short and printable.
  std::string excerpt(trim(body.substr(0, 200)));
  std::ranges::replace_if(excerpt, [](char c) { return c < ' ' || c > '~'; }, ' ');
  return {code, "", fmt::format("HTTP {}{}{}", code, excerpt.empty() ? "" : ": ", excerpt)};
}

}  // namespace kube::detail
