#pragma once

#include "tests/sim/world.hpp"

namespace taskworker::sim {

// One namespace does its worst on a new node, and another's task must still succeed there. For a
// world in which everything has ended.
void check_isolation(World& world);

}  // namespace taskworker::sim
