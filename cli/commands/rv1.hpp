#pragma once

namespace CLI {
class App;
}

namespace taskworker::cli {

// Its arguments are literal and follow none of kubectl's conventions, so it is no Command. It runs
// while `program` parses, and throws CLI::ParseError for a wrong command line.
void add_rv1_command(CLI::App& program);

}  // namespace taskworker::cli
