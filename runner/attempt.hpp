#pragma once

#include <string>

#include "runner/options.hpp"

namespace runner {

// The exit code when the command was not run, as for env and docker run.
inline constexpr int kNotRun = 125;

struct Outcome {
  int exit_code = kNotRun;
  std::string report;  // For the controller: the manifest, or why there is none. May be empty.
};

// Runs the command unless this attempt has begun before, and stages its result. docs/staging.md
// gives the layout.
Outcome run_attempt(const Options& options);

}  // namespace runner
