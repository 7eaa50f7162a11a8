// The files that a command line names.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace taskworker::cli {

inline constexpr std::string_view kStandardInput = "-";
inline constexpr std::size_t kMaxInputBytes = 16 << 20;

// The text of the file, or of standard input. Throws std::runtime_error, without the path, if it
// cannot be read, is empty, is too large or is UTF-16.
std::string read_input(const std::string& path);

// The same in any encoding and up to `limit` bytes. These errors do name the file.
std::string read_bytes(const std::string& path, std::size_t limit);

// What to call it in a message.
std::string input_name(const std::string& path);

}  // namespace taskworker::cli
