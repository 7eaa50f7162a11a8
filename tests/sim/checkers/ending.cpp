#include "tests/sim/checkers/ending.hpp"

#include <algorithm>
#include <utility>

#include "tests/sim/model/people.hpp"

namespace taskworker::sim {
namespace {

constexpr Duration kTimeToEnd = 3000s;
constexpr Duration kRound = 15s;

bool beyond_proof(World& world, const PodFacts& pod) {
  const Assignment& assignment = pod.assignment;
  if (pod.machine_unknown && world.truth.replaced_nodes.contains(assignment.grant.node))
    return true;
  if (assignment.grant.node.empty()) return pod.vanished;
  return pod.vanished || !assignment.machine.is(world.computer(assignment.grant.node).machine());
}

void attest_what_is_beyond_proof(World& world) {
  for (const auto& [uid, pod] : world.truth.pods) {
    const Pod* object = world.api.find_pod(pod.ref);
    const bool open = pod.released_by.empty() || (object && object->has_finalizer) ||
                      world.api.tombstones.find(uid.str());
    if (open && beyond_proof(world, pod) && !world.referee.may_run(pod)) attest(world, uid);
  }
}

// Empty if there is none.
std::string leftover(World& world) {
  const Replica* leader = world.leader();
  if (!leader || !leader->active()) return "no replica leads";
  for (const Task* task : world.api.tasks.all()) {
    const std::string& name = task->ref.uid.str();
    if (!is_final(task->status.phase)) return "task " + name + " waits: " + task->status.why.reason;
    if (task->has_finalizer || task->deleting || task->ttl) return "task " + name + " lingers";
  }
  for (const Pod* pod : world.api.pods.all()) {
    if (!pod->labelled && !world.truth.pods.at(pod->ref.uid).window.empty()) continue;
    // A finished pod is kept for its logs as long as its task, or as its user asked.
    const bool kept =
        world.api.find_task(pod->assignment->task) || world.api.orphans.contains(pod->ref.uid);
    if (pod->has_finalizer || pod->deletion || !pod->terminal || !kept) {
      return "pod " + pod->ref.uid.str() + " is left";
    }
  }
  for (const WorkerClaim* claim : world.api.worker_claims.all()) {
    // Garbage collection takes these two kinds with their pod.
    const bool excused = claim->late || !world.truth.pods.at(claim->pod.uid).window.empty();
    if (!excused) return "the claim of " + claim->pod.uid.str() + " is left";
  }
  if (!world.api.placeholders.empty()) return "a placeholder is left";
  if (!world.api.tombstones.empty()) return "a tombstone is left";
  if (!world.truth.processes.empty()) return "a process is left";
  return leader->holds() > 0 ? "the ledger still has a hold" : "";
}

void await_clean_state(World& world) {
  const Instant deadline = world.clock.now() + kTimeToEnd;
  while (!world.referee.violation()) {
    const std::string left = leftover(world);
    if (left.empty()) return;
    if (world.clock.now() >= deadline) return world.referee.fail(Promise::EverythingEnds, left);
    attest_what_is_beyond_proof(world);
    world.run_for(kRound);
  }
}

void check_silence(World& world) {
  world.run_for(kRound);
  const int before = world.requests();
  world.run_for(2 * kRound);
  if (world.requests() > before) world.referee.fail(Promise::EverythingEnds, "requests when idle");
}

// Empty if the inventory shows the node as it is, with nothing held.
std::string untruth_about(World& world, const Node& node) {
  const NodeInventory* inventory = world.api.inventories.find(node.name);
  if (!inventory || !inventory->status) return "is missing";
  const InventoryStatus& status = *inventory->status;
  const Computer& computer = world.computer(node.name);

  Binding binding = Binding::Visibility;
  std::vector<std::string> devices = computer.gpus().usual_override().gpu_devices;
  if (devices.empty()) {
    binding = computer.options().setup == GpuSetup::Dra ? Binding::Dra : Binding::DevicePlugin;
    for (const PublishedGpu& gpu : computer.gpus().published()) devices.push_back(gpu.uuid);
  }
  std::vector<Device> listed = status.devices;
  std::erase_if(listed, [&](const Device& device) {
    return binding == Binding::DevicePlugin || !status.total.gpus.contains(device.id);
  });
  if (status.binding != binding) return "has the wrong binding";
  if (std::cmp_not_equal(status.total.gpus.size(), computer.options().gpus) ||
      names_of(listed) != devices) {
    return "has the wrong GPUs";
  }
  if (status.held != Ids{} || status.fenced != Ids{}) return "shows a hold";

  const bool open = node.ready && !node.cordoned;
  if ((status.state.reason == "Ready") != open) return "is " + status.state.reason;
  const bool alone =
      std::ranges::count(world.api.neighbours.all(), node.name, &Neighbour::node) == 0;
  return alone && status.free != (open ? status.total : Ids{}) ? "is wrong about what is free" : "";
}

void check_inventories(World& world) {
  std::set<rv1::Id> ranks;
  for (const std::string& name : world.node_names()) {
    const Node* node = world.api.nodes.find(name);
    const NodeInventory* inventory = world.api.inventories.find(name);
    std::string wrong = node ? untruth_about(world, *node) : "";
    if (!node && inventory && inventory->spec == Override{}) wrong = "outlives its node";
    if (inventory && inventory->status && !ranks.insert(inventory->status->rank).second) {
      wrong = "has another's rank";
    }
    if (wrong.empty()) continue;
    world.referee.fail(Promise::EverythingEnds, fmt::format("the inventory of {} {}", name, wrong));
  }
}

// Pods that never ran cost no retry, but come ever more slowly.
void check_pod_creations(World& world, const Task& task) {
  const Seconds lifetime = task.status.finished_at.value_or(world.clock.time()) - task.created_at;
  const int created = world.truth.tasks.at(task.ref.uid).pods_created;
  const int preempted = task.status.preemption ? task.status.preemption->count : 0;
  if (created <= (task.spec->retries + preempted + 10 + lifetime / 30s) * task.spec->needs.nodes)
    return;
  world.referee.fail(Promise::EverythingEnds,
                     fmt::format("task {} had {} pods", task.ref.uid.str(), created));
}

}  // namespace

void check_ending(World& world) {
  world.truth.faults_over = true;
  do {
    world.run_for(kRound);
  } while (world.clock.now() <= world.troubled_until() && !world.referee.violation());
  world.power_off_replaced_computers();
  for (const std::string& node : world.node_names()) world.restore_override(node);
  await_clean_state(world);
  check_silence(world);
  check_inventories(world);
  if (world.referee.violation()) return;
  for (const Task* task : world.api.tasks.all()) {
    check_pod_creations(world, *task);
    world.api.delete_task(task->ref, kAnyVersion);
  }
  await_clean_state(world);
}

}  // namespace taskworker::sim
