// Makes any text fit for a name, a status, a log or a terminal.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace taskworker::api {

// Valid UTF-8 of at most `limit` characters: a stray byte becomes U+FFFD, and a cut ends in "…".
std::string clip(std::string_view text, std::size_t limit);

// `text` must be valid UTF-8.
std::size_t count_characters(std::string_view text);

// The start of an object's name, of at most `limit` characters and ending in a letter or digit.
std::string name_prefix(std::string_view name, std::size_t limit);

// The first 128 bits of its SHA-256, in hexadecimal.
std::string short_hash(std::string_view text);

// `text` for one line of a terminal or a log, with control characters written as escapes.
std::string escape_controls(std::string_view text);

}  // namespace taskworker::api
