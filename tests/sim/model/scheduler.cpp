#include "tests/sim/model/scheduler.hpp"

#include <algorithm>

#include "tests/sim/model/gpus.hpp"

namespace taskworker::sim {

Scheduler::Scheduler(Stage& stage) : stage_(stage), api_(stage.api) {
  api_.pods.listen([this](const auto& change) {
    if (!change.before) return;
    // A claim is deallocated at any terminal phase, whoever wrote it and whatever still runs.
    if (!change.after || change.after->terminal) {
      return api_.allocations.erase(change.before->ref.uid.str());
    }
    if (!change.before->gated || change.after->gated) return;
    stage_.clock.after(stage_.dice.between(5ms, 300ms), [this, ref = change.after->ref] {
      if (const Pod* pod = api_.find_pod(ref)) schedule(*pod);
    });
  });
}

void Scheduler::schedule(const Pod& pod) {
  if (pod.gated || pod.deletion || pod.terminal || !pod.node.empty()) return;
  auto nodes = api_.nodes.all();
  std::erase_if(nodes,
                [&](const Node* node) { return !fits(pod, *node) || !allocate(pod, *node); });
  const Node* node = stage_.dice.pick(nodes);
  if (node) {
    PodFacts& facts = stage_.truth.pods.at(pod.ref.uid);
    const Grant& grant = pod.assignment.grant;
    if (grant.binding == Binding::Dra) {
      api_.allocations.put(pod.ref.uid.str(),
                           {pod.ref.uid, allocate(pod, *node).value(), names_of(grant.devices)});
    }
    if (grant.node.empty()) {
      facts.assignment.grant.node = node->name;
      facts.assignment.machine = node->machine;
      facts.machine_unknown = true;
    }
  }
  api_.edit_pod(pod.ref, [&](Pod& stored) {
    if (!node) return !std::exchange(stored.unschedulable, "0 nodes are available");
    stored.unschedulable.reset();
    stored.node = node->name;
    stored.bound_at = stage_.clock.time();
    return true;
  });
}

// Like the real scheduler, it takes a terminal phase to mean that the GPUs are free.
bool Scheduler::fits(const Pod& pod, const Node& node) const {
  const std::string& pinned = pod.assignment.grant.node;
  if (pinned.empty() ? std::ranges::count(pod.avoided_nodes, node.name) > 0 : pinned != node.name) {
    return false;
  }
  if (!node.ready || node.cordoned || !node.taints.empty()) return false;
  Resources room = node.allocatable;
  for (const Pod* other : api_.pods.all()) {
    if (other->node == node.name && other->labelled && !other->terminal)
      room -= requests_of(*other);
  }
  for (const Neighbour* neighbour : api_.neighbours.all()) {
    if (neighbour->node == node.name) room -= neighbour->load;
  }
  return requests_of(pod).fits_in(room) && !refused_nodes.contains(node.name);
}

std::optional<Scheduler::Devices> Scheduler::allocate(const Pod& pod, const Node& node) const {
  Devices names;
  if (pod.assignment.grant.binding != Binding::Dra) return names;
  const WorkerClaim* claim = api_.worker_claims.find(pod.ref.path());
  const DeviceSlice* slice = api_.slice_of(node.name);
  if (!claim || !slice) return std::nullopt;
  const auto taken = allocated_on(node.name);
  for (const Device& device : claim->devices) {
    const auto gpu = std::ranges::find(slice->gpus, device.name, &PublishedGpu::uuid);
    if (gpu == slice->gpus.end() || taken.contains(gpu->name)) return std::nullopt;
    names.emplace_back(slice->pool, gpu->name);
  }
  return names;
}

std::set<std::string> Scheduler::allocated_on(const std::string& node) const {
  std::set<std::string> names;
  for (const DeviceClaim* claim : api_.allocations.all()) {
    for (const auto& [pool, name] : claim->gpus) {
      if (pool == node) names.insert(name);
    }
  }
  return names;
}

}  // namespace taskworker::sim
