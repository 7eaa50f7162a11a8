#pragma once

#include <string>

#include "cli/output/shell.hpp"
#include "cli/views/holders.hpp"

namespace taskworker::cli {

// Something that a person can do. With a command, the text leads up to it and has no full stop.
struct Remedy {
  std::string text;
  std::string command;

  [[nodiscard]] std::string line() const { return command.empty() ? text : text + ": " + command; }
  bool operator==(const Remedy&) const = default;
};

// The reason that the command records is the condition that the text sets for running it.
Remedy attest_remedy(const Holder& holder, const Shell& shell);

}  // namespace taskworker::cli
