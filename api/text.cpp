#include "api/text.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <array>
#include <span>

namespace taskworker::api {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 0;  // 0 if it is not valid UTF-8.
};

Character first_character(std::string_view text) {
  text = text.substr(0, 4);
  auto next = text.begin();
  if (utf8::find_invalid(next, text.end()) == next) return {};
  const char32_t code = utf8::unchecked::next(next);
  return {code, static_cast<std::size_t>(next - text.begin())};
}

}  // namespace

std::string clip(std::string_view text, std::size_t limit) {
  if (text.size() <= limit && utf8::is_valid(text.begin(), text.end())) return std::string(text);
  std::string clipped;
  clipped.reserve(std::min(text.size(), limit));
  for (std::size_t count = 1; !text.empty() && count <= limit; ++count) {
    const std::size_t bytes = first_character(text).bytes;
    const std::string_view character = bytes > 0 ? text.substr(0, bytes) : "\uFFFD";
    text.remove_prefix(bytes > 0 ? bytes : 1);
    clipped += count == limit && !text.empty() ? "…" : character;
  }
  return clipped;
}

std::size_t count_characters(std::string_view text) {
  return utf8::distance(text.begin(), text.end());
}

std::string name_prefix(std::string_view name, std::size_t limit) {
  name = name.substr(0, limit);
  return std::string(name.substr(0, name.find_last_not_of("-.") + 1));
}

std::string short_hash(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(16), ""));
}

std::string escape_controls(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    const bool separator = code == 0x2028 || code == 0x2029;
    if (bytes == 0) {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else if (code == '\n') {
      escaped += "\\n";
    } else if (code < 0x20 || (code >= 0x7f && code < 0xa0) || separator) {
      escaped += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      escaped += text.substr(0, bytes);
    }
    text.remove_prefix(bytes > 0 ? bytes : 1);
  }
  return escaped;
}

}  // namespace taskworker::api
