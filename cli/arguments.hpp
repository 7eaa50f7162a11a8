// A parsed command line, and the checks on what people type into one.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace taskworker::cli {

// The command line is wrong. The message names the flag and the fix.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Flags go by their long name, with no dashes. As with kubectl, the last value given counts.
// Every reader throws UsageError for a value that it cannot take.
struct Arguments {
  [[nodiscard]] bool given(std::string_view flag) const;
  [[nodiscard]] bool enabled(std::string_view flag) const;
  [[nodiscard]] std::string text(std::string_view flag) const;  // Empty if it was not given.
  [[nodiscard]] std::span<const std::string> all(std::string_view flag) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view flag, std::int64_t least,
                                                    std::int64_t most) const;
  [[nodiscard]] std::optional<std::chrono::milliseconds> duration(std::string_view flag) const;

  // The operands as names of TaskWorkers, without any "tw/" and without repeats.
  [[nodiscard]] std::vector<std::string> task_names() const;

  std::map<std::string, std::vector<std::string>, std::less<>> flags;
  std::vector<std::string> operands;
  std::vector<std::string> program;  // What follows `--`.
};

// These return the name, or throw UsageError that says `what` it was meant to name.
std::string checked_name(std::string_view name, std::string_view what);
std::string checked_namespace(std::string_view name, std::string_view what);

// JSON cannot carry other bytes, and replacing them would change what the user said.
std::string checked_utf8(std::string_view text, std::string_view what);

}  // namespace taskworker::cli
