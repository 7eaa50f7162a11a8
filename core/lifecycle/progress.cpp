#include "core/lifecycle/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/lifecycle/interruption.hpp"
#include "core/lifecycle/outcome.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

constexpr Seconds kDefaultStartTimeout{600};
constexpr Seconds kDefaultTroubleTimeout{60};
// The scheduler may not yet have seen the previous worker finish.
constexpr Seconds kSchedulerPatience{5};

const Container* find_container(const Pod& pod, const std::string& name) {
  const auto found = std::ranges::find(pod.containers, name, &Container::name);
  return found == pod.containers.end() ? nullptr : &*found;
}

void copy_worker_container(Attempt& attempt, const Container* worker, Time now) {
  if (!worker || worker->state == Container::State::Waiting) return;
  if (!attempt.started_at) attempt.started_at = worker->started_at;
  if (worker->state == Container::State::Running) {
    // The kubelet starts a container again if its runtime lost it.
    attempt.exit.reset();
    attempt.finished_at.reset();
    if (!attempt.started_at) attempt.started_at = now;
    return;
  }
  const int code = worker->exit_code;
  const int implied_signal = code > 128 && code <= 128 + 64 ? code - 128 : 0;
  attempt.exit = {code, worker->signal ? worker->signal : implied_signal, worker->reason};
  attempt.finished_at = worker->finished_at;
}

bool main_containers_remain(const Pod& pod) {
  return std::ranges::any_of(pod.containers, [](const Container& each) {
    return each.kind == Container::Kind::Main && each.state != Container::State::Terminated;
  });
}

// The other members of a gang reach the scheduler only as member 0 starts.
Time schedulable_since(const Attempt& attempt, const Task& task, Time now) {
  const Gang gang = latest_gang(task.status);
  if (attempt.member == 0 || gang.empty()) return attempt.granted_at;
  return gang.front().started_at.value_or(now);
}

std::optional<Stop> stop_for_start(const Attempt& attempt, const Task& task, const Pod& pod,
                                   RequeueAt& requeue) {
  const Time now = requeue.now();
  const Timeouts& timeouts = task.spec->timeouts;
  // Under passthrough, the wait for a node is the queue.
  if (attempt.grant.node.empty()) {
    if (!timeouts.queue || !requeue.elapsed(attempt.granted_at, *timeouts.queue))
      return std::nullopt;
    return Stop{Reason::QueueTimeout,
                fmt::format("No node took the pod within spec.timeouts.queueSeconds ({} s). {}",
                            timeouts.queue->count(), excerpt(pod.unschedulable.value_or(""))),
                now};
  }
  const Time since = pod.bound_at ? std::max(attempt.granted_at, *pod.bound_at)
                                  : schedulable_since(attempt, task, now);
  if (pod.node.empty() && !pod.gated && pod.unschedulable &&
      requeue.elapsed(since, kSchedulerPatience)) {
    return Stop{Reason::Unschedulable, excerpt(*pod.unschedulable), now};
  }
  if (const auto trouble = start_trouble(pod); trouble && !pod.node.empty()) {
    const bool hopeless = trouble->reason == "InvalidImageName" ||
                          trouble->reason == "ErrImageNeverPull" ||
                          trouble->reason == Reason::DevicesOverridden;
    if (hopeless || requeue.elapsed(since, timeouts.start.value_or(kDefaultTroubleTimeout))) {
      return Stop{Reason::CannotStart, trouble->reason + ": " + trouble->message, now};
    }
  }
  const Seconds limit = timeouts.start.value_or(kDefaultStartTimeout);
  if (!requeue.elapsed(since, limit)) return std::nullopt;
  return Stop{Reason::StartTimeout,
              fmt::format("The worker did not start within {} s. See the pod's events, or raise "
                          "spec.timeouts.startSeconds.",
                          limit.count()),
              now};
}

std::optional<Stop> find_stop(const Attempt& attempt, const Task& task, const Worker& worker,
                              const Node* node, RequeueAt& requeue) {
  const Time now = requeue.now();
  const Pod& pod = *worker.pod;
  auto ordered = ordered_stop(task, now);
  if (attempt.exit && !pod.deletion) {
    if (!ordered && (pod.terminal || !main_containers_remain(pod))) return std::nullopt;
    return Stop{Reason::WorkerExited, "The worker has exited, so its pod is being stopped.", now};
  }
  if (ordered && !attempt.exit) return ordered;
  if (pod.terminal || pod.deletion) return std::nullopt;
  if (worker.node_replaced) {
    return Stop{Reason::NodeReplaced, "Another machine took the node's name.", now};
  }
  // After a reboot the kubelet could start the container a second time.
  if (node && !pod.node.empty() && attempt.machine.rebooted_into(node->machine)) {
    return Stop{Reason::NodeRebooted, fmt::format("Node {} rebooted.", node->name), now};
  }

  const Timeouts& timeouts = task.spec->timeouts;
  if (!attempt.started_at) return stop_for_start(attempt, task, pod, requeue);
  if (!timeouts.run || !requeue.elapsed(*attempt.started_at, *timeouts.run)) return std::nullopt;
  return Stop{Reason::RunTimeout,
              fmt::format("The worker ran for more than spec.timeouts.runSeconds ({} s).",
                          timeouts.run->count()),
              now};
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

std::optional<Stop> ordered_stop(const Task& task, Time now) {
  if (task.deleting) return Stop{Reason::Deleted, "The TaskWorker was deleted.", now};
  if (task.cancel) return Stop{Reason::Cancelled, "spec.cancel was set.", now};
  const std::string& recorded = task.status.spec_hash;
  if (recorded.empty() || recorded == task.spec->hash) return std::nullopt;
  return Stop{Reason::SpecChanged,
              "An immutable part of the spec was changed. Submit a new TaskWorker instead.", now};
}

Attempt open_attempt(const Task& task, const Worker& worker, bool committed, Time now) {
  Attempt attempt{.number = worker.assignment.attempt,
                  .member = worker.assignment.member,
                  .pod_name = worker.ref.name,
                  .pod_uid = worker.ref.uid,
                  .grant = worker.assignment.grant,
                  .machine = worker.assignment.machine,
                  .granted_at = now,
                  .stop = ordered_stop(task, now)};
  if (attempt.stop) return attempt;
  if (worker.pod && !worker.pod->gated) {
    attempt.stop = {Reason::GateBypassed,
                    "Something else removed the pod's scheduling gate. Make it leave the gate "
                    "taskworker.dev/settlement alone.",
                    now};
  } else if (!committed) {
    attempt.stop = {Reason::Superseded, "The pod's grant was never committed, so it never ran.",
                    now};
  }
  return attempt;
}

void advance(Attempt& attempt, const Task& task, const Worker& worker, const Verdict& verdict,
             const Node* node, RequeueAt& requeue) {
  const auto& pod = worker.pod;
  attempt.grant.node = worker.assignment.grant.node;
  attempt.machine = worker.assignment.machine;
  attempt.node_replaced = worker.node_replaced;
  if (pod) {
    const Container* container =
        worker.node_replaced ? nullptr : find_container(*pod, task.spec->container);
    const bool bound_after_all = stopped_by(attempt, Reason::Unschedulable) && !pod->node.empty();
    if (bound_after_all) attempt.stop.reset();
    const std::optional<Time> deadline = deadline_of(*pod, attempt);
    const auto interruption = find_interruption(attempt, worker, container, node);
    copy_worker_container(attempt, container, requeue.now());
    if (container && task.spec->staging) attempt.report = container->report;
    if (interruption && (!attempt.stop || stopped_by(attempt, Reason::WorkerExited))) {
      attempt.stop = interruption;
    }
    if (!attempt.stop) attempt.stop = find_stop(attempt, task, worker, node, requeue);
    // The stop on record need not be the first that the worker was told of.
    if (attempt.stop && interruption)
      attempt.stop->at = std::min(attempt.stop->at, interruption->at);
    if (attempt.stop && deadline) attempt.stop->at = std::min(attempt.stop->at, *deadline);
  }
  if (!verdict.evidence) return;
  attempt.evidence = verdict.evidence;
  // Only member 0 has a result to stage.
  const bool unstaged =
      attempt.member == 0 ? !attempt.report.result : !attempt.report.error.empty();
  if (!completed(attempt)) {
    attempt.failure = explain_failure(attempt, worker);
  } else if (task.spec->staging && unstaged) {
    attempt.failure = explain_unstaged(attempt.report, attempt.pod_name);
  }
}

}  // namespace taskworker
