// Each family of subcommands has a file of its own, and adds itself to the program.
//
// A command prints to std::cout. It throws CLI::ParseError for a wrong command line (exit status 2)
// and any other exception for a failure (exit status 1).
#pragma once

namespace CLI {
class App;
}

namespace taskworker::cli {

void add_rv1_command(CLI::App& program);

}  // namespace taskworker::cli
