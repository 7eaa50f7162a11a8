#include "json_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rv1 {
namespace {

[[noreturn]] void fail_too_deep() {
  throw Error("JSON is nested more than " + std::to_string(kMaxJsonDepth) + " deep");
}

// The quote that closes the string that opens at `start`, or else the end. Most of an R is strings,
// and a search passes over them far faster than a loop does.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  for (std::size_t end = text.find('"', start + 1); end != std::string_view::npos;
       end = text.find('"', end + 1)) {
    const std::size_t backslashes = end - 1 - text.find_last_not_of('\\', end - 1);
    if (backslashes % 2 == 0) return end;
  }
  return text.size();
}

void check_text_depth(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      i = end_of_string(text, i);
    } else if (c == '[' || c == '{') {
      if (++depth > kMaxJsonDepth) fail_too_deep();
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
}

}  // namespace

nlohmann::json parse_json(std::string_view text) {
  check_text_depth(text);
  // The library would take it for the end of the text, and ignore the rest.
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    throw Error("invalid JSON at character " + std::to_string(nul + 1) + ": a zero byte");
  }
  // The library's own messages repeat the offending token, however long it is.
  try {
    return nlohmann::json::parse(text);
  } catch (const nlohmann::json::parse_error& error) {
    if (error.byte > text.size()) throw Error("invalid JSON: the text ends too early");
    throw Error("invalid JSON at character " + std::to_string(error.byte) + ": " +
                quote(text.substr(std::max<std::size_t>(error.byte, 1) - 1)));
  } catch (const nlohmann::json::out_of_range&) {
    throw Error("invalid JSON: a number is too large");
  }
}

void check_json_depth(const nlohmann::json& json, std::size_t enclosing) {
  if (!json.is_structured()) return;
  if (enclosing >= kMaxJsonDepth) fail_too_deep();
  for (const nlohmann::json& child : json) check_json_depth(child, enclosing + 1);
}

}  // namespace rv1
