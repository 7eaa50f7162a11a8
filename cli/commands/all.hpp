// Each of these has a file of its own in this folder.
#pragma once

#include "cli/command.hpp"

namespace taskworker::cli {

Command attest_command();
Command cancel_command();
Command check_command();
Command completion_command();
Command evidence_command();
Command inventory_command();
Command logs_command();
Command receipt_command();
Command run_command();
Command top_command();
Command unsettled_command();
Command usage_command();
Command wait_command();
Command why_command();

}  // namespace taskworker::cli
