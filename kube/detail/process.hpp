#pragma once

#include <chrono>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "kube/result.hpp"

namespace kube::detail {

struct Command {
  std::vector<std::string> argv;           // The program is looked up in PATH. There is no shell.
  std::map<std::string, std::string> env;  // On top of our own.
  std::chrono::milliseconds timeout{};
};

// Blocks until `command` ends, and returns what it printed. It gets no input and shares our stderr.
// It is killed at its timeout, or once `stop` is requested. An error's message completes "the
// command ...", and its reason is "NotInstalled" if there is no such program.
Result<std::string> run_command(const Command& command, const std::stop_token& stop);

}  // namespace kube::detail
