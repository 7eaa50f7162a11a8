// kubectl-taskworker, which kubectl runs for `kubectl taskworker`.
#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>
#include <string>

#include "cli/commands.hpp"

namespace {

constexpr char kProgram[] = "kubectl-taskworker";
constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

int fail(int status, const std::string& cause) {
  std::cerr << kProgram << ": " << cause << '\n';
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App program("Works with TaskWorkers and their resources.", kProgram);
  program.set_version_flag("--version", std::string(kProgram) + " " + TASKWORKER_VERSION);
  program.require_subcommand(0, 1);  // Requiring one would hide the name of a misspelt one.
  taskworker::cli::add_rv1_command(program);

  try {
    program.parse(argc, argv);
    if (program.get_subcommands().empty()) throw CLI::RequiredError::Subcommand(1);
  } catch (const CLI::Success& done) {
    program.exit(done);
  } catch (const CLI::ParseError& error) {
    return fail(kWrongUsage, std::string(error.what()) + " (see --help)");
  } catch (const std::exception& error) {
    return fail(kFailure, error.what());
  }
  return std::cout.flush() ? 0 : fail(kFailure, "could not write to standard output");
}
