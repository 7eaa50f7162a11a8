#pragma once

#include "tests/sim/api_server.hpp"
#include "tests/sim/clock.hpp"
#include "tests/sim/journal.hpp"
#include "tests/sim/truth.hpp"

namespace taskworker::sim {

// What all the actors of one history share.
struct Stage {
  Stage(std::uint64_t seed, bool tracing) : dice(seed), journal(clock, tracing) {}

  Clock clock;
  Dice dice;
  Journal journal;
  ApiServer api{clock};
  Truth truth;
};

}  // namespace taskworker::sim
