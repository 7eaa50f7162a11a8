#pragma once

#include <charconv>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "kube/result.hpp"

namespace kube::detail {

std::string_view trim(std::string_view text);
std::string lower_case(std::string text);

// Empty unless all of `text` is a number that fits.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string encode_base64(std::string_view bytes);

// Skips white space. Empty if `text` is not base64.
std::optional<std::string> decode_base64(std::string_view text);

// The error's message names the file and the cause.
Result<std::string> read_file(const std::filesystem::path& file);

// Empty if it is not set.
std::string environment(const char* name);

}  // namespace kube::detail
