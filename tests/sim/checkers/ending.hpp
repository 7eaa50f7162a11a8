#pragma once

#include "tests/sim/world.hpp"

namespace taskworker::sim {

// Checks that everything ends, once faults have stopped: every task finishes, nothing is held or
// left, the inventories are true and the controller falls silent. Then it deletes the tasks, and
// their pods must go too.
//
// An administrator attests only pods that vanished or whose machine was replaced. Any other fence
// must end by itself.
void check_ending(World& world);

}  // namespace taskworker::sim
