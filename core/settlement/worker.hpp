#pragma once

#include <memory>
#include <optional>

#include "core/model/attempt.hpp"
#include "core/model/attestation.hpp"
#include "core/model/node.hpp"
#include "core/model/pod.hpp"

namespace taskworker {

// All that is known of one pod UID. It can come from the pod, from the attempt in its TaskWorker's
// status or from its tombstone, and any one of them is enough to keep its hold.
struct Worker {
  enum class Presence {
    Present,
    Missing,   // The cache lacks the pod, which proves nothing.
    Vanished,  // A live read found none.
  };

  // A live read of the worker's node, begun after the last change to the pod.
  struct LiveNode {
    std::optional<Node> node;
  };

  // It has exited or is to be stopped, so proof is due.
  struct Ending {
    Time since;  // When this leader learnt of it.
    Seconds grace;
  };

  Ref ref;
  Assignment assignment;
  Presence presence = Presence::Missing;
  std::optional<Pod> pod;              // The newest snapshot, kept after the pod has gone.
  std::optional<Time> terminal_since;  // Or since its sandbox last changed, if that is later.
  std::optional<Ending> ending;
  // This and `attestation` are large and seldom there, so they are kept apart.
  std::shared_ptr<const LiveNode> live_node;
  bool node_replaced = false;
  std::optional<Machine> last_boot;                // Read after the pod vanished.
  std::shared_ptr<const Attestation> attestation;  // Pending or accepted.
  std::optional<Evidence> proof;                   // Once true, always true.

  // Takes a snapshot unless a newer one is known.
  void see_pod(Pod snapshot, Time now);
  void see_absence(Presence absence);
  void see_attempt(const Attempt& attempt);
  void see_node(const Node& node);
  void see_live_node(std::optional<Node> node);

  // Where its processes are, if it has any.
  [[nodiscard]] const std::string& node() const {
    return pod && !pod->node.empty() ? pod->node : assignment.grant.node;
  }

  [[nodiscard]] bool attested() const {
    return attestation && attestation->status.state == Attestation::State::Accepted;
  }
};

}  // namespace taskworker
