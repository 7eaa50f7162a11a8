#include "core/settlement/worker.hpp"

namespace taskworker {
namespace {

// A kubelet that restarts refuses running pods in the same words, but not this soon.
constexpr Seconds kPromptRefusal{5};

bool blames_the_node(const std::string& reason) {
  return reason == "UnexpectedAdmissionError" || reason.starts_with("OutOf") ||
         reason == "Evicted" || reason == "NodeShutdown" || reason == "NodeAffinity" ||
         reason == "NodePorts";
}

void follow_arrival(Worker& worker, const Pod& snapshot, Time now) {
  auto& since = worker.untouched_since;
  if (snapshot.node.empty()) {
    since = now;
  } else if (!snapshot.containers.empty()) {
    since.reset();
  } else if (since && !snapshot.rejection) {
    since = snapshot.bound_at.value_or(*since);
  } else if (since && now - *since <= kPromptRefusal) {
    worker.turned_away = blames_the_node(snapshot.rejection->reason);
  }
}

}  // namespace

void Worker::see_pod(Pod snapshot, Time now) {
  if (pod && snapshot.version < pod->version) return;
  // A late snapshot can add evidence, but a UID that has vanished never comes back.
  if (presence == Presence::Missing) presence = Presence::Present;
  if (!pod || snapshot.version > pod->version) {
    live_node.reset();
    follow_arrival(*this, snapshot, now);
  }
  if (!snapshot.terminal) {
    terminal_since.reset();
  } else if (!terminal_since || snapshot.sandbox_ready != pod->sandbox_ready) {
    terminal_since = now;
  }
  if (assignment.grant.node.empty()) assignment.grant.node = snapshot.node;
  pod_names_machine = snapshot.assignment->machine != Machine{};
  snapshot.assignment.reset();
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
  if (attempt.freed_at) freed_at = attempt.freed_at;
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

void Worker::see_event(PodEvent event, Time now) {
  if (event.kind == PodEvent::Kind::Pulling) pulling_at = now;
  last_event = std::make_shared<EventRead>(EventRead{std::move(event), now});
}

void Worker::see_report(const NodeReport& of_node) {
  const std::string& agent = assignment.grant.agent;
  if (agent.empty() || of_node.agent != agent) return;
  const auto entry = std::ranges::find(of_node.workers, ref.uid, &WorkerReport::pod);
  if (entry == of_node.workers.end() || (report && report->proven && !entry->proven)) return;
  if (!report || *report != *entry) report = std::make_shared<WorkerReport>(*entry);
  // A kubelet that restarts before the agent has registered again refuses the pods that wait.
  if (report->proven && !report->permitted && pod && pod->rejection) {
    turned_away = blames_the_node(pod->rejection->reason);
  }
}

Grant Worker::grant() const {
  Grant held = assignment.grant;
  // A pod with no valid assignment holds nothing.
  if (!pod || !pod->load || assignment.attempt == 0) return held;
  held.load = *pod->load;
  held.load.gpus = assignment.grant.load.gpus;  // An exact binding asks the kubelet for none.
  return held;
}

}  // namespace taskworker
