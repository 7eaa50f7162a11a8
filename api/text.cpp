#include "api/text.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>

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
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xc0 || lead >= 0xf8) return {};

  const std::size_t bytes = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < bytes) return {};
  char32_t code = lead & (0x7f >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  const char32_t least = bytes == 2 ? 0x80 : bytes == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < least || code > 0x10ffff || surrogate) return {};
  return {code, bytes};
}

}  // namespace

std::string clip(std::string_view text, std::size_t limit) {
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
