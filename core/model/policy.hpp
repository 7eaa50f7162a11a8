#pragma once

#include "core/model/basics.hpp"

namespace taskworker {

// The administrator's choices that decisions depend on.
struct Policy {
  // Approve every request, and leave placement to Kubernetes.
  bool passthrough = false;
  // Attest a fenced attempt whose Node was deleted: right where that means the machine is gone.
  bool attest_deleted_nodes = false;
  // The same for a silent node with the out-of-service taint: right with power fencing.
  bool attest_out_of_service = false;
  // Grant nothing new, so that the cluster drains.
  bool paused = false;
  // The most time that a pod gets to die in, and that a reservation holds for.
  Seconds max_grace{300};
  Seconds max_reservation{3600};
  // An attempt is not preempted before it has run this long.
  Seconds min_run{30};
};

}  // namespace taskworker
