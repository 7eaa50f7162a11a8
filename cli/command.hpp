// What a subcommand takes. The parser, the help and shell completion all work from this.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "cli/arguments.hpp"

namespace taskworker::cli {

inline constexpr char kProgram[] = "kubectl-taskworker";

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUsage = 2;
inline constexpr int kTimedOut = 124;  // As timeout(1) has it.

// What shell completion offers for a value, where there is no fixed list.
enum class Subject { Nothing, File, Condition, Context, Namespace, Node, Shell, Task };

struct Flag {
  std::string name;
  char letter = 0;
  std::string placeholder;  // Empty for a switch.
  std::string help;
  std::vector<std::string> choices;  // Empty if any value will do.
  Subject subject = Subject::Nothing;
};

struct Operands {
  static constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

  std::string synopsis;
  std::size_t least = 0;
  std::size_t most = 0;
  Subject subject = Subject::Nothing;
  bool then_program = false;  // The words after `--` are a command line, and not operands.
};

struct Command {
  std::string name;
  std::string summary;
  std::string details;
  Operands operands;
  std::vector<Flag> flags;

  // Prints to std::cout and returns the exit status. Throws UsageError for a wrong command line,
  // and any other exception for a failure.
  int (*run)(const Arguments&) = nullptr;
  int failure_status = kFailure;
};

// Every command but rv1, in the order of the help.
std::span<const Command> commands();

// The flags that kubectl users expect.
Flag namespace_flag();
Flag all_namespaces_flag();
Flag output_flag();
Flag timeout_flag(std::string help);

// `own`, followed by the flags that choose a cluster.
std::vector<Flag> with_connection_flags(std::vector<Flag> own);

// Those that may also come before the subcommand.
std::vector<Flag> global_flags();

}  // namespace taskworker::cli
