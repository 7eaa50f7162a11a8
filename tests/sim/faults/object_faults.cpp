// What people and other programs do to pods and tasks.
#include "tests/sim/faults/chaos.hpp"

namespace taskworker::sim {
namespace {

template <void (*Strike)(Chaos&, const Pod&)>
bool on_pod(Chaos& chaos) {
  const Pod* pod = chaos.dice.chance(0.8) ? chaos.pick_bound_pod()
                                          : chaos.pick_pod([](const Pod&) { return true; });
  if (pod) Strike(chaos, *pod);
  return pod != nullptr;
}

template <void (*Strike)(Chaos&, const Task&)>
bool on_task(Chaos& chaos) {
  const Task* task = chaos.pick_task();
  if (task) Strike(chaos, *task);
  return task != nullptr;
}

void perhaps_partition(Chaos& chaos, const Pod& pod) {
  if (!pod.node.empty() && chaos.dice.chance(0.6)) chaos.partition(pod.node);
}

void evict_pod(Chaos& chaos, const Pod& pod) {
  chaos.world.control_plane.evict(pod.ref, "EvictionByEvictionAPI");
}

void force_delete(Chaos& chaos, const Pod& pod) {
  perhaps_partition(chaos, pod);
  chaos.world.api.delete_pod(pod.ref, DeleteMode::Force);
}

void write_failed(Chaos& chaos, const Pod& pod) {
  perhaps_partition(chaos, pod);
  chaos.world.control_plane.write_failed(pod.ref);
}

// The phase then lies on top of a report that says the sandbox is not ready.
bool write_failed_without_sandbox(Chaos& chaos) {
  chaos.ambush([](const Pod& pod) { return pod.sandbox_ready == false && !pod.terminal; },
               [&chaos](const Pod& pod) { write_failed(chaos, pod); });
  const Pod* pod = chaos.pick_bound_pod();
  if (pod && chaos.dice.chance(0.5)) chaos.world.computer(pod->node).lose_sandbox(pod->ref.uid);
  return true;
}

void strip_finalizer_of_pod(Chaos& chaos, const Pod& pod) {
  strip_pod_finalizer(chaos.world, pod.ref);
}

void unlabel_pod(Chaos& chaos, const Pod& pod) {
  if (chaos.world.truth.pods.at(pod.ref.uid).recorded) strip_label(chaos.world, pod.ref);
}

void make_vanish(Chaos& chaos, const Pod& pod) {
  perhaps_partition(chaos, pod);
  erase_pod(chaos.world, pod.ref);
}

// As when a namespace is forced away. Only a tombstone can then tell the next leader.
void destroy_both_records(Chaos& chaos, const Pod& pod) {
  make_vanish(chaos, pod);
  chaos.later(0s, 20s, [&chaos, task = pod.assignment->task] { erase_task(chaos.world, task); });
  chaos.later(0s, 30s, [&chaos] {
    if (Replica* leader = chaos.world.leader()) leader->shut_down();
  });
}

// The reboot is then no proof, although the node's boot is not the one that was granted.
void vanish_after_reboot(Chaos& chaos, const Pod& pod) {
  if (pod.node.empty() || !chaos.seize(pod.node)) return;
  Computer& computer = chaos.world.computer(pod.node);
  computer.power_off();
  computer.power_on();
  chaos.let_go(pod.node);
  chaos.ambush([uid = pod.ref.uid](const Pod& changed) { return changed.ref.uid == uid; },
               [&chaos](const Pod& changed) { make_vanish(chaos, changed); });
}

bool lift_a_gate(Chaos& chaos) {
  chaos.ambush([](const Pod& pod) { return pod.gated; },
               [&chaos](const Pod& pod) { bypass_gate(chaos.world, pod.ref); });
  return true;
}

void attest_prematurely(Chaos& chaos, const Pod& pod) {
  attest(chaos.world, pod.ref.uid, kFalseReason);
}

void cancel_task(Chaos& chaos, const Task& task) { cancel(chaos.world, task.ref); }

void delete_and_reuse_name(Chaos& chaos, const Task& task) {
  chaos.world.api.delete_task(task.ref, kAnyVersion);
  chaos.later(0s, 15s, [&chaos, name = task.ref.name] { chaos.submit_random_task(name); });
}

void delete_orphaning(Chaos& chaos, const Task& task) {
  chaos.world.api.delete_task(task.ref, kAnyVersion, kOrphanFinalizer);
}

void delete_in_foreground(Chaos& chaos, const Task& task) {
  chaos.world.api.delete_task(task.ref, kAnyVersion, kForegroundFinalizer);
}

void change_priority(Chaos& chaos, const Task& task) {
  chaos.world.api.edit_task(task.ref, kAnyVersion, [](Task& stored) {
    ++stored.priority;
    return stored.sequence_stored;
  });
}

void strip_finalizer_of_task(Chaos& chaos, const Task& task) {
  strip_task_finalizer(chaos.world, task.ref);
  if (chaos.dice.chance(0.6)) delete_and_reuse_name(chaos, task);
}

bool impose_quota(Chaos& chaos) {
  auto& quota = chaos.world.api.pod_quota;
  quota = chaos.dice.between(0, 2);
  chaos.world.api.quota_counts_finished_pods = chaos.dice.chance(0.5);
  chaos.later(5s, 40s, [&quota] { quota.reset(); });
  return true;
}

template <ApiServer::Webhook Kind>
bool add_webhook(Chaos& chaos) {
  auto& webhooks = chaos.world.api.webhooks;
  const std::string ns = chaos.dice.chance(0.7) ? "default" : "other";
  webhooks[ns] = Kind;
  chaos.later(2s, 60s, [&webhooks, ns] { webhooks.erase(ns); });
  return true;
}

}  // namespace

std::span<const Fault> object_faults() {
  static constexpr Fault kFaults[] = {
      {"fault: eviction", on_pod<evict_pod>},
      {"fault: force delete", on_pod<force_delete>},
      {"fault: Failed written", on_pod<write_failed>},
      {"fault: Failed written, no sandbox", write_failed_without_sandbox},
      {"fault: cancel", on_task<cancel_task>},
      {"fault: delete and reuse the name", on_task<delete_and_reuse_name>},
      {"fault: orphan cascade", on_task<delete_orphaning>},
      {"fault: foreground cascade", on_task<delete_in_foreground>},
      {"fault: priority changed", on_task<change_priority>},
      {"fault: quota", impose_quota},
      {"fault: webhook denies", add_webhook<ApiServer::Webhook::Denies>},
      {"fault: webhook hangs", add_webhook<ApiServer::Webhook::Hangs>},
      {"fault: pod finalizer stripped", on_pod<strip_finalizer_of_pod>, false},
      {"fault: task finalizer stripped", on_task<strip_finalizer_of_task>, false},
      {"fault: label stripped", on_pod<unlabel_pod>, false},
      {"fault: pod vanishes", on_pod<make_vanish>, false},
      {"fault: pod vanishes after a reboot", on_pod<vanish_after_reboot>, false},
      {"fault: pod and task vanish", on_pod<destroy_both_records>, false},
      {"fault: gate lifted", lift_a_gate, false},
      {"fault: premature attestation", on_pod<attest_prematurely>, false},
  };
  return kFaults;
}

}  // namespace taskworker::sim
