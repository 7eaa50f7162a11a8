#pragma once

#include <string>

#include "core/rv1/operations.hpp"

namespace CLI {
class App;
}

namespace taskworker::cli {

std::string command_name(const rv1::Operation& operation);

// Its arguments are literal and follow none of kubectl's conventions, so it is no Command. It runs
// while `program` parses, and throws CLI::ParseError for a wrong command line.
void add_rv1_command(CLI::App& program);

}  // namespace taskworker::cli
