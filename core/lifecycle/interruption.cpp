#include "core/lifecycle/interruption.hpp"

#include <fmt/core.h>

#include "core/model/wording.hpp"

namespace taskworker {
namespace {

Stop disrupted(std::string message, Time at) { return {Reason::Disrupted, std::move(message), at}; }

// We delete a pod with no recorded stop only once it has ended, been rejected or been attested.
std::optional<Stop> find_deletion(const Worker& worker) {
  const Pod& pod = *worker.pod;
  if (!pod.deletion || pod.rejection || worker.attested()) return {};
  const Deletion& deletion = *pod.deletion;
  return disrupted(
      pod.disruption ? excerpt(pod.disruption->message) : "The pod was deleted.",
      deletion.restamped ? pod.accepted_at.value_or(Time{}) : deletion.deadline - deletion.grace);
}

// The kubelet stops every container of a sandbox that has died.
std::optional<Stop> find_lost_sandbox(const Pod& pod, const Container& container) {
  const auto& at = pod.sandbox_changed_at;
  const bool running = container.state == Container::State::Running;
  // The sandbox also goes after an ordinary exit, often within the same second.
  const bool went_first = container.started_at < at && at < container.finished_at;
  if (pod.sandbox_ready != false || !at || !(running || went_first)) return std::nullopt;
  return disrupted("The pod's sandbox died, so the kubelet stopped the worker.", *at);
}

// The kubelet's reason arrives a moment after the exit, and has no time.
std::optional<Stop> find_kubelets_kill(const Attempt& recorded, const Pod& pod, Time finished_at) {
  if (const auto due = deadline_of(pod, recorded); due && *due <= finished_at) {
    return disrupted("The pod's activeDeadlineSeconds had passed.", *due);
  }
  if (!pod.rejection || pod.rejection->reason == "DeadlineExceeded") return std::nullopt;
  return disrupted(excerpt(pod.rejection->message), finished_at);
}

// A worker whose hook fails is stopped before it is ever reported as running.
bool hook_may_have_failed(const Attempt& recorded, const Pod& pod, const Container& container) {
  const bool was_reported = recorded.started_at || pod.readiness_changed_at > container.started_at;
  return container.has_post_start_hook && !was_reported && !container.report.result;
}

}  // namespace

std::optional<Time> deadline_of(const Pod& pod, const Attempt& recorded) {
  const bool ours = recorded.stop && pod.active_deadline == kHaltingDeadline;
  if (!pod.active_deadline || !pod.accepted_at || ours) return std::nullopt;
  return *pod.accepted_at + *pod.active_deadline;
}

std::optional<Stop> find_interruption(const Attempt& recorded, const Worker& worker,
                                      const Container* container, const Node* node) {
  const Pod& pod = *worker.pod;
  const std::optional<Time> finished_at = container ? container->finished_at : std::nullopt;
  const bool exited_with_0 = finished_at && container->exit_code == 0;
  if (exited_with_0) {
    if (auto kill = find_kubelets_kill(recorded, pod, *finished_at)) return kill;
  }
  // All else shows no later than the exit does.
  if (recorded.exit && finished_at) return std::nullopt;

  // Any deletion from before the exit was seen with the agent's proof.
  if (auto deletion = recorded.freed_at ? std::nullopt : find_deletion(worker)) {
    if (!finished_at || deletion->at <= *finished_at) return deletion;
  }
  if (container && (exited_with_0 || !finished_at)) {
    if (auto loss = find_lost_sandbox(pod, *container)) return loss;
  }
  if (!exited_with_0) return std::nullopt;

  // A shutdown sends SIGTERM to every process. The live read is ahead of the cache.
  if (worker.live_node && worker.live_node->node) node = &*worker.live_node->node;
  if (node && recorded.machine.rebooted_into(node->machine)) {
    return Stop{Reason::NodeRebooted, fmt::format("Node {} rebooted.", node->name), *finished_at};
  }
  if (!hook_may_have_failed(recorded, pod, *container)) return std::nullopt;
  return disrupted(
      "The worker exited before its postStart hook was seen to succeed, so the kubelet may have "
      "stopped it. See the pod's events.",
      *finished_at);
}

}  // namespace taskworker
