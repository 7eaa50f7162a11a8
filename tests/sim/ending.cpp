#include "tests/sim/ending.hpp"

#include <algorithm>

#include "tests/sim/people.hpp"

namespace taskworker::sim {
namespace {

constexpr Duration kTimeToEnd = 3000s;
constexpr Duration kRound = 15s;

bool beyond_proof(World& world, const PodFacts& pod) {
  const Assignment& assignment = pod.assignment;
  return pod.vanished || !assignment.machine.is(world.computer(assignment.grant.node).machine());
}

void attest_what_is_beyond_proof(World& world) {
  for (const auto& [uid, pod] : world.truth.pods) {
    const Pod* object = world.api.find_pod(pod.ref);
    const bool open = pod.released_by.empty() || (object && object->guarded) ||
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
    if (task->guarded || task->deleting || task->ttl) return "task " + name + " lingers";
  }
  for (const Pod* pod : world.api.pods.all()) {
    if (!pod->labelled && !world.truth.pods.at(pod->ref.uid).window.empty()) continue;
    // A finished pod is kept for its logs as long as its task, or as its user asked.
    const bool kept =
        world.api.find_task(pod->assignment.task) || world.api.orphans.contains(pod->ref.uid);
    if (pod->guarded || pod->deletion || !pod->terminal || !kept) {
      return "pod " + pod->ref.uid.str() + " is left";
    }
  }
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

// Pods that never ran cost no retry, but come ever more slowly.
void check_pod_creations(World& world, const Task& task) {
  const Seconds lifetime = task.status.finished_at.value_or(world.clock.time()) - task.created_at;
  const int created = world.truth.tasks.at(task.ref.uid).pods_created;
  if (created <= task.work->retries + 10 + lifetime / 30s) return;
  world.referee.fail(Promise::EverythingEnds,
                     fmt::format("task {} had {} pods", task.ref.uid.str(), created));
}

}  // namespace

void check_ending(World& world) {
  while (world.clock.now() <= world.troubled_until() && !world.referee.violation()) {
    world.run_for(kRound);
  }
  world.power_off_replaced_computers();
  await_clean_state(world);
  check_silence(world);
  if (world.referee.violation()) return;
  for (const Task* task : world.api.tasks.all()) {
    check_pod_creations(world, *task);
    world.api.delete_task(task->ref, kAnyVersion);
  }
  await_clean_state(world);
}

}  // namespace taskworker::sim
