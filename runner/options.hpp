#pragma once

#include <span>
#include <string>
#include <vector>

namespace runner {

// The controller writes this command line, so its flags stay as they are from version to version.
inline constexpr char kUsage[] =
    "usage: taskworker-run --volume DIR --task NAME --uid UID --attempt N [--report FILE]\n"
    "                      [--member N] [--owner KEY [--failed UID]...] -- COMMAND [ARGUMENT]...\n"
    "       taskworker-run --install FILE\n"
    "       taskworker-run --require-gpu\n"
    "Runs COMMAND at most once for an attempt, and stages the file that it writes to\n"
    "$TASKWORKER_OUTPUT. The controller adds it to tasks with spec.staging.\n";

struct Options {
  std::string volume;
  std::string task;
  std::string uid;
  std::string attempt;
  std::string member;               // Of a gang, unless it is member 0, which alone stages.
  std::string report;               // The container's termination message.
  std::string owner;                // Names the folder of the owner's state.
  std::vector<std::string> failed;  // Tasks whose state must not pass on.
  char** command = nullptr;         // Ends with a null, as argv does.
};

// Throws std::invalid_argument. CLI11 would be most of this program's size.
Options parse_options(std::span<char*> arguments);

}  // namespace runner
