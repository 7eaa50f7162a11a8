// kubectl-taskworker, which kubectl runs for `kubectl taskworker`.
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "cli/completer.hpp"
#include "cli/output/terminal.hpp"
#include "cli/parser.hpp"

int main(int argc, char** argv) {
  using namespace taskworker::cli;
  const std::vector<std::string> words(argv + 1, argv + argc);
  int failure_status = kFailure;
  try {
    int status = kSuccess;
    if (!words.empty() && words.front() == kCompleteRequest) {
      print_completions(std::span(words).subspan(1));
    } else if (const auto [command, arguments] = parse_command_line(words); command) {
      failure_status = command->failure_status;
      status = command->run(arguments);
    }
    flush_output();
    return status;
  } catch (const UsageError& error) {
    complain(std::string(error.what()) + " (see --help)");
    return kWrongUsage;
  } catch (const std::exception& error) {
    complain(error.what());
    return failure_status;
  }
}
