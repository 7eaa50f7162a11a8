// Faults of the nodes' agents, and those that only an agent can overcome.
#include "tests/sim/faults/chaos.hpp"

namespace taskworker::sim {
namespace {

bool crash_agent(Chaos& chaos) {
  Computer& computer = chaos.world.computer(chaos.pick_node());
  if (!computer.options().agent) return false;
  computer.set_agent_running(false);
  chaos.later(100ms, chaos.dice.chance(0.5) ? 3s : 60s,
              [&computer] { computer.set_agent_running(true); });
  return true;
}

void evict_behind_frozen_kubelet(Chaos& chaos, const Pod& pod) {
  if (!chaos.seize(pod.node)) return;
  Computer& computer = chaos.world.computer(pod.node);
  computer.freeze_kubelet();
  if (Replica* leader = chaos.world.leader(); leader && chaos.dice.chance(0.5))
    leader->link.stall(Topic::Pods, chaos.dice.between(5s, 30s));
  chaos.later(0s, 20ms, [&chaos, ref = pod.ref] {
    chaos.world.control_plane.evict(ref, "EvictionByEvictionAPI");
  });
  chaos.later(2s, 90s, [&chaos, &computer, node = pod.node] {
    computer.set_connected(true);
    chaos.let_go(node);
  });
}

// Nothing but the permit's record then says that the worker has begun.
void reboot_unseen(Chaos& chaos, const Pod& pod) {
  if (!chaos.seize(pod.node)) return;
  Computer& computer = chaos.world.computer(pod.node);
  computer.set_connected(false);
  computer.set_agent_running(false);
  chaos.later(0s, 4s, [&chaos, &computer, node = pod.node] {
    computer.power_off();
    computer.power_on();
    computer.set_connected(true);
    chaos.let_go(node);
  });
}

// The kubelet takes its GPU for free at once.
void vanish_before_another(Chaos& chaos, const Pod& pod) {
  erase_pod(chaos.world, pod.ref);
  submit(chaos.world,
         {.name = chaos.world.api.new_uid("task").str(), .program = {.starts_in = 100ms}});
}

template <void (*Strike)(Chaos&, const Pod&)>
bool on_permitted_pod(Chaos& chaos) {
  const Pod* pod = chaos.pick_pod([](const Pod& each) {
    return !each.assignment->grant.agent.empty() &&
           each.any_container_is(Container::State::Running);
  });
  if (pod) Strike(chaos, *pod);
  return pod != nullptr;
}

template <void (*Strike)(Chaos&, const Pod&)>
bool at_next_permit(Chaos& chaos) {
  Computer& computer = chaos.world.computer(chaos.pick_node());
  if (!computer.options().agent) return false;
  computer.on_permit = [&chaos](const Pod& pod) { Strike(chaos, pod); };
  chaos.later(30s, 30s, [&computer] { computer.on_permit = nullptr; });
  return true;
}

}  // namespace

std::span<const Fault> agent_faults() {
  static constexpr Fault kFaults[] = {
      {"fault: agent crashes", crash_agent},
      {"fault: kubelet frozen", on_permitted_pod<evict_behind_frozen_kubelet>},
      {"fault: kubelet frozen at a permit", at_next_permit<evict_behind_frozen_kubelet>},
      {"fault: reboot at a permit", at_next_permit<reboot_unseen>},
      {"fault: pod vanishes before another", on_permitted_pod<vanish_before_another>, false},
  };
  return kFaults;
}

}  // namespace taskworker::sim
