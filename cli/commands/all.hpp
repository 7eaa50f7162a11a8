// Each of these has a file of its own in this folder, and a row in cli/program.cpp.
#pragma once

#include <functional>

#include "cli/options.hpp"

namespace taskworker::cli {

// Prints to std::cout and returns the exit status. Throws UsageError for a wrong command line, and
// any other exception for a failure.
using Action = std::function<int()>;

// Declares a subcommand's options, and returns what to do once they have been parsed.
using Declare = Action(CLI::App& app, Arguments& arguments);

Declare declare_attest;
Declare declare_cancel;
Declare declare_check;
Declare declare_completion;
Declare declare_evidence;
Declare declare_inventory;
Declare declare_logs;
Declare declare_receipt;
Declare declare_run;
Declare declare_rv1;
Declare declare_timeline;
Declare declare_top;
Declare declare_unsettled;
Declare declare_usage;
Declare declare_wait;
Declare declare_why;

}  // namespace taskworker::cli
