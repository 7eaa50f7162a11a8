#include "core/settlement/worker.hpp"

namespace taskworker {

void Worker::see_pod(Pod snapshot, Time now) {
  if (pod && snapshot.version < pod->version) return;
  // A late snapshot can add evidence, but a UID that has vanished never comes back.
  if (presence == Presence::Missing) presence = Presence::Present;
  if (!pod || snapshot.version > pod->version) live_node.reset();
  if (!snapshot.terminal) {
    terminal_since.reset();
  } else if (!terminal_since || snapshot.sandbox_ready != pod->sandbox_ready) {
    terminal_since = now;
  }
  if (assignment.grant.node.empty()) assignment.grant.node = snapshot.node;
  pod = std::move(snapshot);
}

void Worker::see_absence(Presence absence) {
  if (presence == Presence::Vanished) return;
  presence = absence;
  live_node.reset();
}

void Worker::see_attempt(const Attempt& attempt) {
  assignment.attempt = attempt.number;
  assignment.member = attempt.member;
  assignment.grant = attempt.grant;
  // Under passthrough the pod shows its node before the attempt does.
  if (attempt.grant.node.empty() && pod) assignment.grant.node = pod->node;
  if (attempt.machine != Machine{}) assignment.machine = attempt.machine;
  node_replaced = node_replaced || attempt.node_replaced;
  if (attempt.evidence) proof = attempt.evidence;
}

void Worker::see_node(const Node& node) {
  if (node.name != assignment.grant.node) return;
  if (assignment.machine == Machine{}) assignment.machine = node.machine;
  if (assignment.machine.replaced_by(node.machine)) node_replaced = true;
}

void Worker::see_live_node(std::optional<Node> node) {
  if (node) see_node(*node);
  if (node && presence == Presence::Vanished && !last_boot &&
      assignment.machine.is(node->machine) && !node->machine.boot_id.empty()) {
    last_boot = node->machine;
  }
  live_node = std::make_shared<LiveNode>(LiveNode{std::move(node)});
}

}  // namespace taskworker
