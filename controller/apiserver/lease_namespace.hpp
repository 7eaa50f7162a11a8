#pragma once

#include <functional>
#include <string>

#include "kube/client.hpp"

namespace taskworker {

// Controllers with different Leases would both lead, so one that is started by hand follows the
// chart's. The chart names its Lease's namespace on its ClusterRole, which no tenant can write.
// Calls `seen` once that is known, and again whenever it may have changed. With no chart, or no
// right to look, the answer is kube-system.
kube::Handle watch_lease_namespace(kube::Client& client,
                                   std::function<void(const std::string&)> seen);

}  // namespace taskworker
