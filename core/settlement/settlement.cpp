#include "core/settlement/settlement.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/wording.hpp"

namespace taskworker {
namespace {

using State = Verdict::State;
using Presence = Worker::Presence;

// A kubelet reports 1 to 2 s after the last exit. Deleting the pod prompts it, but loses the logs.
constexpr Seconds kPatienceBeforeDeleting{10};
constexpr Seconds kPatienceAfterGracePeriod{20};
constexpr Seconds kPatienceWithoutLogs{3};

// The API server refuses to bind a pod that is being deleted.
bool never_binds(const Pod& pod) { return pod.node.empty() && pod.deletion; }

// Whether the report came from the machine that had the pod. With no Node left to show that, its
// kubelet must have seen a container end: one on another machine finds none, and says so.
bool reported_first_hand(const Worker& worker) {
  if (!worker.live_node || worker.node_replaced) return false;
  return worker.live_node->node ||
         std::ranges::any_of(worker.pod->containers, [](const auto& each) {
           return each.state == Container::State::Terminated &&
                  each.reason != "ContainerStatusUnknown" &&
                  (each.kind != Container::Kind::Init || each.exit_code != 0);
         });
}

bool has_agents_proof(const Worker& worker) {
  return worker.report && worker.report->proven && !worker.node_replaced;
}

// A kubelet that evicts a worker says so only after the exit, which may well be with 0.
bool ending_is_known(const Worker& worker) {
  if (worker.ending_is_moot || worker.presence == Presence::Vanished) return true;
  if (worker.pod && kubelet_reports_gone(*worker.pod)) return true;
  const auto& report = worker.report;
  return has_agents_proof(worker) &&
         (!report->exit || report->exit->report.result || report->kubelet_silent);
}

Rare<Evidence> find_evidence(const Worker& worker, const Node* node, Time now) {
  using Kind = Evidence::Kind;
  const auto& pod = worker.pod;
  if (pod && never_binds(*pod)) {
    return Evidence{Kind::NeverBound, "The pod was deleted before it was bound to a node.", "",
                    now};
  }
  if (worker.freed() && ending_is_known(worker)) {
    return Evidence{Kind::AgentReport,
                    "The node's agent found no process left, and lets no container start again.",
                    "", *worker.freed_at};
  }
  if (pod && kubelet_reports_gone(*pod) && reported_first_hand(worker)) {
    return Evidence{Kind::KubeletReport,
                    "The kubelet reported every container stopped and the sandbox gone.", "", now};
  }
  if (worker.last_boot && node && worker.last_boot->rebooted_into(node->machine)) {
    return Evidence{Kind::Reboot,
                    fmt::format("Node {} rebooted after the pod vanished.", node->name), "", now};
  }
  // A kubelet that came back would start a pod that is not being deleted.
  const bool cannot_start = worker.presence == Presence::Vanished || (pod && pod->deletion);
  if (worker.attested() && cannot_start) {
    return Evidence{Kind::Attestation, excerpt(worker.attestation->reason),
                    worker.attestation->name, now};
  }
  return std::nullopt;
}

Explanation fence(const Worker& worker, Reason reason, std::string_view cause,
                  std::string_view natural_end) {
  return {reason,
          fmt::format("{}, so there is no proof that the processes of pod {} are gone. {} If you "
                      "know that they are gone, create an Attestation with attemptUID {}.",
                      cause, worker.ref.name, natural_end, worker.ref.uid.str())};
}

constexpr std::string_view kUntilReport = "The fence ends when its kubelet reports them stopped.";

bool is_late(const Worker& worker, RequeueAt& requeue) {
  const auto& deletion = worker.pod->deletion;
  const auto& ending = worker.ending;
  return (deletion && requeue.elapsed(deletion->deadline, kPatienceAfterGracePeriod)) ||
         (ending && requeue.elapsed(ending->since, ending->grace + kPatienceAfterGracePeriod));
}

bool is_overdue(const Worker& worker, RequeueAt& requeue) {
  if (!is_late(worker, requeue)) return false;
  if (!worker.last_event && pull_may_delay_stop(worker, requeue)) return false;
  return !worker.pulling_at || requeue.elapsed(*worker.pulling_at + kEventRefresh,
                                               worker.pod->grace + kPatienceAfterGracePeriod);
}

Explanation explain_delay(const Worker& worker) {
  const Pod& pod = *worker.pod;
  const std::string cause =
      kubelet_reports_gone(pod) ? fmt::format("Node {} cannot be read", worker.node())
      : pod.deletion || pod.active_deadline == kHaltingDeadline
          ? fmt::format("Node {} has not confirmed the stop, as when a hook or a volume hangs",
                        worker.node())
          : "The pod has not stopped in time, as when a sidecar lingers or a webhook refuses";
  return fence(worker, Reason::ReportOverdue, cause, kUntilReport);
}

std::optional<Explanation> find_doubt(const Worker& worker, const Node* node) {
  const auto about_node = [&](std::string_view what) {
    return fmt::format("Node {} {}", worker.node(), what);
  };
  if (worker.node_replaced) {
    return fence(worker, Reason::NodeReplaced, about_node("is now another machine"),
                 "Its reports say nothing of the old one.");
  }
  if (worker.presence == Presence::Vanished) {
    const bool has_agent = !worker.assignment.grant.agent.empty();
    return fence(worker, Reason::PodVanished, "The pod was removed before its kubelet had reported",
                 fmt::format("The fence ends when node {} reboots{}.", worker.node(),
                             has_agent ? ", or its agent reports" : ""));
  }
  const Pod& pod = *worker.pod;
  if (pod.node.empty()) return std::nullopt;
  if (!node) return fence(worker, Reason::NodeDeleted, about_node("was deleted"), kUntilReport);
  if (!node->ready)
    return fence(worker, Reason::NodeNotReady, about_node("is not ready"), kUntilReport);
  if (pod.terminal && pod.any_container_is(Container::State::Running)) {
    return fence(worker, Reason::StillRunning, about_node("last reported running containers"),
                 kUntilReport);
  }
  return std::nullopt;
}

bool deletion_would_help(const Worker& worker, RequeueAt& requeue) {
  if (worker.attested()) return true;
  if (!worker.pod) return false;
  const Pod& pod = *worker.pod;
  if (is_late(worker, requeue)) return true;
  // Only a deletion ends a kubelet's wait for a volume.
  if (pod.active_deadline == kHaltingDeadline && worker.ending &&
      !pod.any_container_is(Container::State::Running) &&
      !pod.any_container_is(Container::State::Terminated) &&
      requeue.elapsed(worker.ending->since, kPatienceWithoutLogs)) {
    return true;
  }
  // A kubelet that rejected a pod writes container statuses only once the pod is deleted.
  return worker.terminal_since &&
         (pod.containers.empty() ||
          requeue.elapsed(*worker.terminal_since, kPatienceBeforeDeleting));
}

}  // namespace

bool pull_may_delay_stop(const Worker& worker, RequeueAt& requeue) {
  const Pod& pod = *worker.pod;
  return !pod.terminal && pod.any_container_is(Container::State::Waiting) &&
         (!worker.last_event || worker.last_event->event.kind == PodEvent::Kind::Pulling) &&
         is_late(worker, requeue);
}

bool kubelet_reports_gone(const Pod& pod) {
  const bool sandbox_gone = pod.sandbox_ready == false;
  const bool none_running = !pod.any_container_is(Container::State::Running);
  const bool one_terminated = pod.any_container_is(Container::State::Terminated);
  return pod.terminal && sandbox_gone && none_running && one_terminated;
}

bool agent_proves_gone(const Worker& worker) {
  // An ephemeral container may have been added since.
  const bool pod_is_current =
      worker.presence == Presence::Vanished ||
      (worker.read_since_proof && worker.pod && !worker.pod->has_companions);
  return has_agents_proof(worker) && pod_is_current && worker.live_node;
}

Verdict judge(const Worker& worker, const Node* node, RequeueAt& requeue) {
  if (auto evidence = worker.proof ? worker.proof : find_evidence(worker, node, requeue.now())) {
    return {.state = State::Settled, .evidence = std::move(evidence)};
  }
  if (worker.pod && kubelet_reports_gone(*worker.pod) && !worker.node_replaced &&
      !worker.live_node) {
    if (!worker.terminal_since ||
        !requeue.elapsed(*worker.terminal_since, kPatienceAfterGracePeriod)) {
      return {.state = State::Stopping, .wants_live_node = true};
    }
    return {.state = State::Uncertain, .why = explain_delay(worker), .wants_live_node = true};
  }
  if (worker.presence == Presence::Missing) return {.state = State::Unchecked};

  Verdict verdict{.state = State::Active, .wants_deletion = deletion_would_help(worker, requeue)};
  if (auto doubt = find_doubt(worker, node)) {
    verdict.state = State::Uncertain;
    verdict.why = std::move(*doubt);
    verdict.wants_live_node =
        worker.presence == Presence::Vanished && node && !worker.last_boot && !worker.live_node;
  } else if (is_overdue(worker, requeue)) {
    verdict.state = State::Uncertain;
    verdict.why = explain_delay(worker);
    verdict.counted = !worker.pod->terminal;
  } else if (worker.pod->terminal || worker.pod->deletion || worker.ending) {
    verdict.state = State::Stopping;
  }
  if (has_agents_proof(worker) && !worker.freed_at) {
    // The pod's watch may be behind, and lack the deletion that made the worker exit.
    verdict.wants_live_pod = worker.presence == Presence::Present && !worker.read_since_proof;
    verdict.wants_live_node = !worker.live_node;
  }
  return verdict;
}

}  // namespace taskworker
