#include "core/lifecycle/progress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/lifecycle/interruption.hpp"
#include "core/lifecycle/outcome.hpp"
#include "core/lifecycle/start.hpp"

namespace taskworker {
namespace {

const Container* find_container(const Pod& pod, const std::string& name) {
  const auto found = std::ranges::find(pod.containers, name, &Container::name);
  return found == pod.containers.end() ? nullptr : &*found;
}

// The kubelet's entry, or the agent's where that has settled an attempt which the kubelet has not.
const Container* worker_container(const Attempt& recorded, const Task& task, const Worker& worker,
                                  const Verdict& verdict) {
  if (worker.node_replaced) return nullptr;
  const Container* kubelets = find_container(*worker.pod, task.spec->container);
  const bool ended = kubelets && kubelets->state == Container::State::Terminated &&
                     kubelets->reason != "ContainerStatusUnknown";
  // Nothing says whether a pod vanished before its worker exited.
  const bool traceable = worker.presence != Worker::Presence::Vanished || recorded.freed_at;
  const bool agents_counts = verdict.evidence && worker.freed() && worker.report &&
                             worker.report->exit && traceable && !ended;
  return agents_counts ? &*worker.report->exit : kubelets;
}

std::optional<Stop> stop_for_gpus(const Attempt& attempt, const Worker& worker, Time now) {
  const auto& report = worker.report;
  if (report && !report->refusal.empty()) return Stop{Reason::GPURefused, report->refusal, now};
  if (!report || report->gpu_fault.empty() || attempt.exit) return std::nullopt;
  return Stop{Reason::GPUFailed, report->gpu_fault, now};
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
  if (!attempt.started_at) return stop_for_start(attempt, task, worker, node, requeue);
  if (!timeouts.run || !requeue.elapsed(*attempt.started_at, *timeouts.run)) return std::nullopt;
  return Stop{Reason::RunTimeout,
              fmt::format("The worker ran for more than spec.timeouts.runSeconds ({} s).",
                          timeouts.run->count()),
              now};
}

}  // namespace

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
                  .grant = worker.grant(),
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
    const Container* container = worker_container(attempt, task, worker, verdict);
    const bool bound_after_all = stopped_by(attempt, Reason::Unschedulable) && !pod->node.empty();
    if (bound_after_all) attempt.stop.reset();
    const std::optional<Time> deadline = deadline_of(*pod, attempt);
    const auto interruption = find_interruption(attempt, worker, container, node);
    copy_worker_container(attempt, container, requeue.now());
    if (container && task.spec->staging) attempt.report = container->report;
    if (interruption && (!attempt.stop || stopped_by(attempt, Reason::WorkerExited))) {
      attempt.stop = interruption;
    }
    if (!attempt.stop) attempt.stop = stop_for_refusal(task, worker, requeue.now());
    if (!attempt.stop) attempt.stop = stop_for_gpus(attempt, worker, requeue.now());
    if (!attempt.stop) attempt.stop = find_stop(attempt, task, worker, node, requeue);
    // The stop on record need not be the first that the worker was told of.
    if (attempt.stop && interruption)
      attempt.stop->at = std::min(attempt.stop->at, interruption->at);
    if (attempt.stop && deadline) attempt.stop->at = std::min(attempt.stop->at, *deadline);
  }
  // It costs a write, and gains nothing while the kubelet counts the GPUs.
  const bool frees_gpus = attempt.grant.binding == Binding::Visibility || !task.spec->keep_pod;
  if (worker.freed() && (frees_gpus || verdict.evidence)) attempt.freed_at = worker.freed_at;
  // With a write that is due anyway.
  if (worker.report && (attempt.started_at || verdict.evidence))
    attempt.gpu_uuids = worker.report->permitted ? worker.report->gpus : std::vector<std::string>();
  if (!verdict.evidence) return;
  attempt.evidence = verdict.evidence;
  if (worker.report) attempt.use = worker.report->use;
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
