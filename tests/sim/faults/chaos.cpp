#include "tests/sim/faults/chaos.hpp"

namespace taskworker::sim {

void Chaos::later(Duration soonest, Duration latest, Action action) {
  ++parts_to_come_;
  world.clock.after(dice.between(soonest, latest), [this, action = std::move(action)] {
    action();
    --parts_to_come_;
  });
}

Replica* Chaos::pick_replica() {
  Replica* leader = world.leader();
  return leader && dice.chance(0.8) ? leader : dice.pick(world.live_replicas());
}

const Task* Chaos::pick_task() {
  auto tasks = world.api.tasks.all();
  if (dice.chance(0.8)) {
    std::erase_if(tasks, [](const Task* task) { return is_final(task->status.phase); });
  }
  return dice.pick(tasks);
}

const Pod* Chaos::pick_pod(const std::function<bool(const Pod&)>& suits) {
  auto pods = world.api.pods.all();
  std::erase_if(pods, [&](const Pod* pod) { return !suits(*pod); });
  return dice.pick(pods);
}

const Pod* Chaos::pick_bound_pod() {
  return pick_pod([](const Pod& pod) { return !pod.node.empty() && !pod.released; });
}

std::string Chaos::pick_node() {
  if (const Pod* pod = pick_bound_pod(); pod && dice.chance(0.7)) return pod->node;
  const Node* node = dice.pick(world.api.nodes.all());
  return node ? node->name : "n0";
}

void Chaos::ambush(std::function<bool(const Pod&)> suits, std::function<void(const Pod&)> action) {
  auto armed = std::make_shared<bool>(true);
  later(20s, 20s, [armed] { *armed = false; });
  world.api.pods.listen([=, this](const auto& change) {
    if (!*armed || !change.after || !suits(*change.after)) return;
    *armed = false;
    later(0ms, 20ms, [action, pod = change.after] { action(*pod); });
  });
}

bool Chaos::partition(const std::string& node) {
  if (!seize(node)) return false;
  world.computer(node).set_connected(false);
  later(2s, 90s, [this, node] {
    world.computer(node).set_connected(true);
    let_go(node);
  });
  return true;
}

void Chaos::submit_random_task(const std::string& name) {
  Submission task{.name = name, .ns = dice.chance(lending ? 0.6 : 0.85) ? "default" : "other"};
  if (world.api.tasks.find(task.ns + "/" + name)) return;
  if (dice.chance(lending ? 0.2 : 0.6)) task.owner = dice.chance(0.7) ? "alice" : "bob";
  task.gpus = dice.chance(0.7) ? 1 : dice.between(0, 2);
  task.keep_pod = dice.chance(0.7);
  task.retries = dice.between(0, 2);
  task.preemptible = lending && dice.chance(0.6);
  task.priority = dice.chance(lending ? 0.4 : 0.2) ? 1 : 0;
  if (dice.chance(0.1)) task.timeouts.queue = Seconds(dice.between(5, 60));
  if (dice.chance(0.1)) task.timeouts.start = Seconds(dice.between(2, 20));
  if (dice.chance(0.1)) task.timeouts.run = Seconds(dice.between(2, 20));
  if (dice.chance(0.25)) task.ttl = Seconds(dice.between(0, 20));
  if (dice.chance(0.15)) task.role = dice.chance(0.5) ? Role::Resident : Role::Coordinator;
  if (!world.policy.passthrough && dice.chance(0.15)) {
    task.property = fmt::format("{}{}", dice.chance(0.5) ? "^" : "", kFast);
    // Only n0 is sure to be large enough.
    if (task.property != kFast) task.timeouts.queue = 60s;
  }
  if (dice.chance(0.25)) {
    task.reservation = Seconds(dice.between(2, 40));
    if (dice.chance(0.5)) task.timeouts.queue = 60s;
  }

  Program& program = task.program;
  if (!task.reservation && !world.policy.passthrough && dice.chance(0.25)) {
    task.nodes = dice.chance(0.8) ? 2 : 3;
    program.odd_member = dice.between(0, task.nodes - 1);
    if (dice.chance(0.2)) task.topology_key = kFast;
    if (!task.timeouts.queue) task.timeouts.queue = 120s;  // There may never be enough nodes.
  }
  program.starts_in = dice.between(100ms, 5s);
  program.runs_for = dice.between(100ms, task.preemptible || dice.chance(0.3) ? 90s : 15s);
  program.dies_in = dice.between(50ms, dice.chance(0.2) ? 60s : program.grace);
  program.polite = dice.chance(0.4);
  if (dice.chance(0.1)) program.deadline = Seconds(dice.between(2, 20));
  task.needs_flag = dice.chance(0.3);
  program.exit_code = dice.chance(0.2) ? 1 : 0;
  program.has_init_container = dice.chance(0.4);
  if (dice.chance(0.08)) {
    program.flaw =
        program.has_init_container ? Program::Flaw::InitFails : Program::Flaw::ImageMissing;
  }
  const Ref ref = submit(world, task);
  if (task.reservation) follow_up_reservation(ref, *task.reservation);
}

// Often just as it expires.
void Chaos::follow_up_reservation(const Ref& task, Seconds length) {
  const Duration soonest = dice.chance(0.4) ? Duration(length) : 10ms;
  later(soonest, length + 1500ms, [this, task] {
    const Task* stored = world.api.find_task(task);
    if (!stored || !stored->sequence_stored) return;
    if (dice.chance(0.15)) return cancel(world, task);
    const int cpus = dice.chance(0.3) ? 15 : 1;
    const int memory_gib = dice.chance(0.3) ? 40 : 0;
    if (!set_template(world, task, cpus, memory_gib))
      world.journal.count("reservation: template refused");
  });
}

}  // namespace taskworker::sim
