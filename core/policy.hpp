#pragma once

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
};

}  // namespace taskworker
