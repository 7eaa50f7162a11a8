// The command line as a whole: CLI11, taught kubectl's conventions.
#pragma once

#include <span>
#include <string>

namespace taskworker::cli {

// `words` follow the program's name. Says what went wrong, if anything, and returns the exit
// status.
int run_program(std::span<const std::string> words);

}  // namespace taskworker::cli
