#include "tests/sim/model/control_plane.hpp"

#include <algorithm>

namespace taskworker::sim {

ControlPlane::ControlPlane(Stage& stage, Referee& referee,
                           std::function<bool(const std::string&)> reports)
    : scheduler(stage),
      stage_(stage),
      api_(stage.api),
      referee_(referee),
      reports_(std::move(reports)) {
  tick();
}

void ControlPlane::tick() {
  watch_heartbeats();
  for (const Pod* pod : api_.pods.all()) {
    pod->node.empty() ? scheduler.schedule(*pod) : collect_from_lost_node(*pod);
  }
  collect_garbage();
  collect_dra_garbage();
  stage_.clock.after(stage_.dice.between(1s, 3s), [this] { tick(); });
}

void ControlPlane::watch_heartbeats() {
  const Instant now = stage_.clock.now();
  for (const Node* node : api_.nodes.all()) {
    existed_at_[node->name] = now;
    if (reports_(node->name)) heard_at_[node->name] = now;
    if (!node->ready || now < heard_at_[node->name] + kUntilNotReady) continue;
    api_.edit_node(node->name, [](Node& stored) { return std::exchange(stored.ready, false); });
  }
}

void ControlPlane::collect_from_lost_node(const Pod& pod) {
  const Instant now = stage_.clock.now();
  const Node* node = api_.nodes.find(pod.node);
  if (node && node->ready) return;
  const bool out_of_service = node && std::ranges::count(node->taints, kOutOfService, &Taint::key);
  if (node && !pod.deletion && (out_of_service || now >= heard_at_[pod.node] + kUntilEviction)) {
    return evict(pod.ref, "DeletionByTaintManager");
  }
  if (node ? !out_of_service : now < existed_at_[pod.node] + kUntilPodGc) return;
  if (!pod.terminal) stage_.journal.count("PodGC: fails a pod");
  write_failed(pod.ref);
  api_.delete_pod(pod.ref, DeleteMode::Force);
}

void ControlPlane::write_failed(const Ref& ref) {
  api_.edit_pod(ref, [&](Pod& pod) {
    if (std::exchange(pod.terminal, true)) return false;
    // The phase was all that this report lacked, and its kubelet is about to start the pod again.
    PodFacts& facts = stage_.truth.pods.at(ref.uid);
    const auto in_state = [&](Container::State state) {
      return std::ranges::count(pod.containers, state, &Container::state) > 0;
    };
    if (pod.sandbox_ready == false && in_state(Container::State::Terminated) &&
        !in_state(Container::State::Running)) {
      referee_.excuse(facts, "window: Failed written during a restart");
    }
    return true;
  });
}

void ControlPlane::evict(const Ref& ref, const char* reason) {
  api_.edit_pod(ref, [&](Pod& pod) {
    return !std::exchange(pod.disruption, Explanation{reason, "The pod was evicted."});
  });
  api_.delete_pod(ref, DeleteMode::Graceful);
}

void ControlPlane::collect_garbage() {
  std::set<Uid> with_dependents;
  for (const Pod* pod : api_.pods.all()) {
    if (api_.orphans.contains(pod->ref.uid)) continue;
    const Task* owner = api_.find_task(pod->assignment->task);
    if (owner && owner->other_finalizers.empty()) continue;
    if (owner && owner->other_finalizers.front() == kOrphanFinalizer) {
      api_.orphans.insert(pod->ref.uid);
      api_.edit_pod(pod->ref, [](Pod&) { return true; });
      continue;
    }
    with_dependents.insert(pod->assignment->task.uid);
    if (!pod->deletion) api_.delete_pod(pod->ref, DeleteMode::Graceful);
  }
  for (const Task* task : api_.tasks.all()) {
    if (task->other_finalizers.empty() || with_dependents.contains(task->ref.uid)) continue;
    api_.edit_task(task->ref, kAnyVersion, [](Task& stored) {
      stored.other_finalizers.clear();
      return true;
    });
  }
}

// A claim belongs to its pod, and a slice to its Node.
void ControlPlane::collect_dra_garbage() {
  for (const WorkerClaim* claim : api_.worker_claims.all()) {
    if (!api_.find_pod(claim->pod)) api_.delete_claim(claim->pod);
  }
  for (const DeviceSlice* slice : api_.slices.all()) {
    if (!api_.nodes.find(slice->node)) api_.slices.erase(slice->name);
  }
}

}  // namespace taskworker::sim
