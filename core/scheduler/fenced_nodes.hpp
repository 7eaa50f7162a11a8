// Keeps new pods away from GPUs that a fenced worker may still have, where the kubelet picks them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/capacity/fleet.hpp"
#include "core/model/pod.hpp"

namespace taskworker {

// The nodes that a pod with this grant must keep off, because it is not pinned to one.
std::vector<std::string> nodes_to_avoid(const Grant& grant, const Ledger& ledger);

// And those where its affinity for GPU memory could match, and the kubelet pick a smaller GPU.
std::vector<std::string> nodes_that_mislabel_memory(const Grant& grant, const SchedulingSpec& needs,
                                                    const Fleet& fleet);

// Whether the grant's node was fenced after the grant was made.
bool overtaken_by_fence(const Grant& grant, const Ledger& ledger);

// Why a pod that has no node yet must give way to another. Its affinity cannot be changed, so it
// cannot follow the fences that have begun or ended since it was created.
std::optional<std::string> reason_to_replace(const Pod& pod, const Grant& grant,
                                             const Ledger& ledger);

}  // namespace taskworker
