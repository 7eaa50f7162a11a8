#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace taskworker::cli {

struct Invocation {
  const Command* command = nullptr;  // Null if nothing is left to do, as after --help or rv1.
  Arguments arguments;
};

// `words` follow the program's name. Throws UsageError.
Invocation parse_command_line(std::span<const std::string> words);

// What can be made of a line that is still being typed. It neither runs, prints nor refuses.
Invocation parse_unfinished_line(std::span<const std::string> words);

}  // namespace taskworker::cli
