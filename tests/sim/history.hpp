#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/sim/checkers/referee.hpp"
#include "tests/sim/model/journal.hpp"

namespace taskworker::sim {

struct History {
  std::optional<Violation> violation;
  Tally tally;
  std::string trace;
  Duration length{};
};

// Draws a cluster, tasks and faults from `seed`, and runs them to the end.
History run_history(std::uint64_t seed, bool tracing);

// What a run of many histories must have met, or it has tested less than it claims.
std::vector<std::string_view> expected_kinds();

}  // namespace taskworker::sim
