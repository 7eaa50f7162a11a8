#pragma once

#include "tests/sim/model/stage.hpp"

namespace taskworker::sim {

// Writes every change in the API server to the trace, from now on.
void narrate(Stage& stage);

}  // namespace taskworker::sim
