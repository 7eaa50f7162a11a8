// What every command shares: kubectl's flags, the exit statuses, and the checks on typed names.
#pragma once

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace taskworker::cli {

inline constexpr char kProgram[] = "kubectl-taskworker";

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kTimedOut = 124;  // As timeout(1) has it.

// The command line is wrong. The message names the flag and the fix.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using OptionalDuration = std::optional<std::chrono::milliseconds>;

// Text is empty if its flag was not given.
struct Arguments {
  std::string kubeconfig;
  std::string context;
  OptionalDuration request_timeout;
  std::string ns;
  bool all_namespaces = false;
  std::string output;
  std::vector<std::string> names;    // Of TaskWorkers, without any "tw/" and without repeats.
  std::vector<std::string> program;  // What follows run's `--`.
};

// These throw UsageError that says `what` the text was meant to be.
std::chrono::milliseconds checked_duration(std::string_view text, std::string_view what);
std::string checked_name(std::string_view name, std::string_view what);
std::string checked_namespace(std::string_view name, std::string_view what);

// JSON cannot carry other bytes, and replacing them would change what the user said.
std::string checked_utf8(std::string_view text, std::string_view what);

// From NAME or tw/NAME.
std::string checked_task_name(std::string_view operand);

}  // namespace taskworker::cli
