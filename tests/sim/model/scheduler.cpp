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
  api_.placeholders.listen([this](const auto& change) {
    if (change.before) return;
    stage_.clock.after(stage_.dice.between(5ms, 300ms),
                       [this, uid = change.after->ref.uid] { schedule_placeholder(uid); });
  });
}

// A bound one takes no room, since any other pod would preempt it.
void Scheduler::schedule_placeholder(const Uid& uid) {
  const Placeholder* stored = api_.placeholders.find(uid.str());
  if (!stored) return;
  const ApiServer::Asking& asking = api_.asked_by_placeholder.at(uid);
  auto nodes = api_.nodes.all();
  std::erase_if(nodes, [&](const Node* node) {
    const auto& [question, avoided, only] = asking.options;
    return std::ranges::count(avoided, node->name) > 0 ||
           (!only.empty() && std::ranges::count(only, node->name) == 0) ||
           !has_room(asking.load, *node);
  });
  Placeholder next = *stored;
  if (const Node* node = stage_.dice.pick(nodes)) {
    stage_.journal.count("placeholder: bound");
    next.node = node->name;
  } else {
    stage_.clock.after(2s, [this, uid] { schedule_placeholder(uid); });
    if (std::exchange(next.unschedulable, "0 nodes are available")) return;
  }
  api_.placeholders.put(uid.str(), std::move(next));
}

void Scheduler::schedule(const Pod& pod) {
  if (pod.gated || pod.deletion || pod.terminal || !pod.node.empty()) return;
  auto nodes = api_.nodes.all();
  std::erase_if(nodes,
                [&](const Node* node) { return !fits(pod, *node) || !allocate(pod, *node); });
  const Node* node = stage_.dice.pick(nodes);
  if (node) {
    PodFacts& facts = stage_.truth.pods.at(pod.ref.uid);
    const Grant& grant = pod.assignment->grant;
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

bool Scheduler::fits(const Pod& pod, const Node& node) const {
  const std::string& pinned = pod.assignment->grant.node;
  if (pinned.empty() ? std::ranges::count(pod.avoided_nodes, node.name) > 0 : pinned != node.name) {
    return false;
  }
  return has_room(requests_of(pod), node);
}

// Like the real scheduler, it takes a terminal phase to mean that the GPUs are free.
bool Scheduler::has_room(const Resources& load, const Node& node) const {
  if (!node.ready || node.cordoned || !node.taints.empty()) return false;
  Resources room = node.allocatable;
  for (const Pod* other : api_.pods.all()) {
    if (other->node == node.name && other->labelled && !other->terminal)
      room -= requests_of(*other);
  }
  for (const Neighbour* neighbour : api_.neighbours.all()) {
    if (neighbour->node == node.name) room -= neighbour->load;
  }
  return load.fits_in(room) && !refused_nodes.contains(node.name);
}

std::optional<Scheduler::Devices> Scheduler::allocate(const Pod& pod, const Node& node) const {
  Devices names;
  if (pod.assignment->grant.binding != Binding::Dra) return names;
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
