#pragma once

#include "tests/sim/model/api_server.hpp"
#include "tests/sim/model/clock.hpp"
#include "tests/sim/model/journal.hpp"
#include "tests/sim/model/truth.hpp"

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
