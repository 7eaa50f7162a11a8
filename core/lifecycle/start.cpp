#include "core/lifecycle/start.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/lifecycle/outcome.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

constexpr Seconds kDefaultStartTimeout{600};
constexpr Seconds kDefaultTroubleTimeout{60};
// The scheduler may not yet have seen the previous worker finish. A gang has more to lose.
constexpr Seconds kSchedulerPatience{1};
constexpr Seconds kSchedulerPatienceForGang{5};
constexpr int kFreeRefusals = 6;
constexpr Seconds kPatienceWithAgent{20};  // It is usually back by then, as from an upgrade.

bool refusal_is_free(const Task& task) {
  const auto refused = [](Gang gang) { return any_stopped_by(gang, Reason::NodeRefused); };
  return std::ranges::count_if(gangs(task.status), refused) < kFreeRefusals;
}

// The other members of a gang reach the scheduler only as member 0 starts.
Time schedulable_since(const Attempt& attempt, const Task& task, Time now) {
  const Gang gang = latest_gang(task.status);
  if (attempt.member == 0 || gang.empty()) return attempt.granted_at;
  return gang.front().started_at.value_or(now);
}

// Under passthrough, the wait for a node is the queue.
std::optional<Stop> stop_for_queue(const Attempt& attempt, const Timeouts& timeouts, const Pod& pod,
                                   RequeueAt& requeue) {
  if (!timeouts.queue || !requeue.elapsed(attempt.granted_at, *timeouts.queue)) return std::nullopt;
  return Stop{Reason::QueueTimeout,
              fmt::format("No node took the pod within spec.timeouts.queueSeconds ({} s). {}",
                          timeouts.queue->count(), excerpt(pod.unschedulable.value_or(""))),
              requeue.now()};
}

bool is_hopeless(const Explanation& trouble) {
  return trouble.reason == "InvalidImageName" || trouble.reason == "ErrImageNeverPull" ||
         trouble.reason == Reason::DevicesOverridden;
}

}  // namespace

std::optional<Explanation> start_trouble(const Pod& pod) {
  if (pod.node.empty() && !pod.gated && pod.unschedulable) {
    return Explanation{Reason::Unschedulable, excerpt(*pod.unschedulable)};
  }
  for (const Container& container : pod.containers) {
    const std::string& reason = container.reason;
    const bool ordinary =
        reason.empty() || reason == "ContainerCreating" || reason == "PodInitializing";
    if (container.state != Container::State::Waiting || ordinary) continue;
    return Explanation{reason, excerpt(container.message)};
  }
  return std::nullopt;
}

bool start_is_slow(const Worker& worker, RequeueAt& requeue) {
  const Pod& pod = *worker.pod;
  if (!pod.accepted_at || pod.terminal) return false;
  if (worker.troubled_since) return requeue.elapsed(*worker.troubled_since, kDefaultTroubleTimeout);
  return requeue.elapsed(pod.bound_at.value_or(*pod.accepted_at), kDefaultStartTimeout);
}

std::optional<Stop> stop_for_start(const Attempt& attempt, const Task& task, const Worker& worker,
                                   const Node* node, RequeueAt& requeue) {
  const Time now = requeue.now();
  const Pod& pod = *worker.pod;
  const Timeouts& timeouts = task.spec->timeouts;
  if (attempt.grant.node.empty()) return stop_for_queue(attempt, timeouts, pod, requeue);

  const auto trouble = start_trouble(pod);
  const Seconds patience =
      task.spec->needs.nodes > 1 ? kSchedulerPatienceForGang : kSchedulerPatience;
  if (trouble && pod.node.empty() && !pod.nominated &&
      requeue.elapsed(worker.troubled_since.value_or(now), patience)) {
    return Stop{Reason::Unschedulable, trouble->message, now};
  }

  const Time since = pod.bound_at ? std::max(attempt.granted_at, *pod.bound_at)
                                  : schedulable_since(attempt, task, now);
  const Seconds limit = timeouts.start.value_or(kDefaultStartTimeout);
  // By default, a kubelet has as long as it needs to pull images and run init containers.
  const bool by_events = !timeouts.start && pod.accepted_at;
  const PodEvent* event = by_events && worker.last_event ? &worker.last_event->event : nullptr;
  const bool expired = !by_events && requeue.elapsed(since, limit);
  const bool lacks_permit = trouble && trouble->reason == "CreateContainerConfigError" &&
                            !attempt.grant.agent.empty() && node && !node->has_permits;
  if (lacks_permit && refusal_is_free(task) &&
      (expired || requeue.elapsed(worker.troubled_since.value_or(now), kPatienceWithAgent))) {
    return Stop{Reason::NodeRefused,
                fmt::format("The agent of node {} is not there to permit the start.", pod.node),
                now};
  }
  if (trouble && !pod.node.empty() &&
      (is_hopeless(*trouble) || expired || (event && event->kind != PodEvent::Kind::Pulling))) {
    return Stop{Reason::CannotStart, trouble->reason + ": " + trouble->message, now};
  }
  if (!expired && !(event && event->kind == PodEvent::Kind::Complaint)) return std::nullopt;
  return Stop{Reason::StartTimeout,
              fmt::format("The worker did not start within {} s. {}", limit.count(),
                          event ? excerpt(event->message)
                                : "See the pod's events, or raise spec.timeouts.startSeconds."),
              now};
}

std::optional<Stop> stop_for_refusal(const Task& task, const Worker& worker, Time now) {
  if (!worker.turned_away || !refusal_is_free(task)) return std::nullopt;
  return Stop{Reason::NodeRefused,
              fmt::format("The kubelet of node {} refused the pod.", worker.node()), now};
}

}  // namespace taskworker
