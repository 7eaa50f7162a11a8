// A worker that is told to stop may exit with 0, and its pod then reads Succeeded. These find the
// traces that tell such an exit from the end of its work.
#pragma once

#include <optional>

#include "core/settlement/worker.hpp"

namespace taskworker {

// When the pod's activeDeadlineSeconds pass, unless they are how we have stopped it.
std::optional<Time> deadline_of(const Pod& pod, const Attempt& recorded);

// What someone else has done to stop the worker, unless it had ended by then. `recorded` is its
// attempt as last written, and `container` its entry in the pod's status, or null.
std::optional<Stop> find_interruption(const Attempt& recorded, const Worker& worker,
                                      const Container* container, const Node* node);

}  // namespace taskworker
