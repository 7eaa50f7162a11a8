// kubectl-taskworker, which kubectl runs for `kubectl taskworker`.
#include <string>
#include <vector>

#include "cli/program.hpp"

int main(int argc, char** argv) {
  return taskworker::cli::run_program(std::vector<std::string>(argv + 1, argv + argc));
}
