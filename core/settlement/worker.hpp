#pragma once

#include <memory>
#include <optional>

#include "core/model/attempt.hpp"
#include "core/model/attestation.hpp"
#include "core/model/node.hpp"
#include "core/model/node_report.hpp"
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

  struct EventRead {
    PodEvent event;
    Time at;
  };

  Ref ref;
  Assignment assignment;
  Presence presence = Presence::Missing;
  std::optional<Pod> pod;              // The newest snapshot, kept after the pod has gone.
  bool pod_names_machine = false;      // In its annotation.
  std::optional<Time> terminal_since;  // Or since its sandbox last changed, if that is later.
  std::optional<Ending> ending;
  // This and `attestation` are large and seldom there, so they are kept apart.
  std::shared_ptr<const LiveNode> live_node;
  bool node_replaced = false;
  Rare<Machine> last_boot;                         // Read after the pod vanished.
  std::shared_ptr<const Attestation> attestation;  // Pending or accepted.
  Rare<Evidence> proof;                            // Once true, always true.

  std::shared_ptr<const WorkerReport> report;  // From the agent that its grant names.
  bool read_since_proof = false;  // A live read of the pod began after that agent's proof.
  std::optional<Time> freed_at;   // When that proof was accepted.
  bool ending_is_moot = false;    // It was told to stop, or no task awaits its result.

  // What its start has shown so far.
  std::optional<Time> troubled_since;  // The scheduler or the kubelet says that it cannot go on.
  std::shared_ptr<const EventRead> last_event;  // Only while a start or a stop is slow.
  std::optional<Time> pulling_at;               // When an Event last showed a pull under way.
  std::optional<Time> untouched_since;          // Its binding, until a container status appears.
  bool turned_away = false;  // Its kubelet refused it on arrival, for a reason of the node's own.

  // Takes a snapshot unless a newer one is known.
  void see_pod(Pod snapshot, Time now);
  void see_absence(Presence absence);
  void see_attempt(const Attempt& attempt);
  void see_node(const Node& node);
  void see_live_node(std::optional<Node> node);
  void see_event(PodEvent event, Time now);
  void see_report(const NodeReport& of_node);

  // Its grant, with the load of its pod as admitted.
  [[nodiscard]] Grant grant() const;

  // Where its processes are, if it has any.
  [[nodiscard]] const std::string& node() const {
    return pod && !pod->node.empty() ? pod->node : assignment.grant.node;
  }

  // Another machine under the node's name may have started the pod too.
  [[nodiscard]] bool freed() const { return freed_at && !node_replaced; }

  [[nodiscard]] bool attested() const {
    return attestation && attestation->status.state == Attestation::State::Accepted;
  }
};

}  // namespace taskworker
