#include "property_name.hpp"

#include <bit>

namespace rv1 {
namespace {

// The length of the character that `text` starts with, or 0 if it is not well-formed UTF-8.
std::size_t utf8_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const std::size_t length = std::countl_one(lead);
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7f >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xc0) != 0x80) return 0;
    code = code << 6 | (c & 0x3f);
  }
  const bool overlong = code < (length == 2 ? 0x80U : length == 3 ? 0x800U : 0x10000U);
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

}  // namespace

void check_property_name(std::string_view name) {
  if (name.empty()) throw Error("a property name must not be empty");
  if (const auto at = name.find_first_of("!&'\"^`|()"); at != std::string_view::npos) {
    throw Error("property name " + quote(name) + " must not contain " + quote(name.substr(at, 1)));
  }
  for (std::string_view rest = name; !rest.empty();) {
    const std::size_t length = utf8_length(rest);
    if (length == 0) throw Error("property name " + quote(name) + " is not UTF-8");
    rest.remove_prefix(length);
  }
}

}  // namespace rv1
