// Faults of nodes. Where a policy is on, the administrator keeps the promise that it rests on: a
// node is deleted, or marked out of service, only once its machine is off.
#include <algorithm>

#include "tests/sim/faults/chaos.hpp"

namespace taskworker::sim {
namespace {

// `Strike` must let go of the node when its outage is over.
template <void (*Strike)(Chaos&, const std::string&)>
bool on_node(Chaos& chaos) {
  const std::string node = chaos.pick_node();
  if (!chaos.seize(node)) return false;
  Strike(chaos, node);
  return true;
}

std::vector<const Pod*> live_pods_on(Chaos& chaos, const std::string& node) {
  auto pods = chaos.world.api.pods.all();
  std::erase_if(
      pods, [&](const Pod* pod) { return pod->node != node || pod->deletion || pod->terminal; });
  return pods;
}

bool partition_node(Chaos& chaos) { return chaos.partition(chaos.pick_node()); }

void reboot(Chaos& chaos, const std::string& node) {
  chaos.world.computer(node).power_off();
  chaos.later(500ms, chaos.dice.chance(0.6) ? 5s : 60s, [&chaos, node] {
    chaos.world.computer(node).power_on();
    chaos.let_go(node);
  });
}

void restart_kubelet(Chaos& chaos, const std::string& node) {
  chaos.world.computer(node).restart_kubelet(chaos.dice.chance(0.7));
  chaos.let_go(node);
}

bool drain(Chaos& chaos) {
  const std::string node = chaos.pick_node();
  set_cordon(chaos.world, node, true);
  if (chaos.dice.chance(0.7)) {
    for (const Pod* pod : live_pods_on(chaos, node)) {
      chaos.world.control_plane.evict(pod->ref, "EvictionByEvictionAPI");
    }
  }
  chaos.later(1s, 40s, [&chaos, node] { set_cordon(chaos.world, node, false); });
  return true;
}

bool refuse_node(Chaos& chaos) {
  const std::string node = chaos.pick_node();
  auto& refused = chaos.world.control_plane.scheduler.refused_nodes;
  refused.insert(node);
  chaos.later(5s, 60s, [&refused, node] { refused.erase(node); });
  return true;
}

bool add_neighbour(Chaos& chaos) {
  ApiServer& api = chaos.world.api;
  const Uid uid = api.new_uid("neighbour");
  api.neighbours.put(uid.str(), {uid, chaos.pick_node(), {.gpus = 1, .pods = 1}});
  chaos.later(1s, 40s, [&api, uid] { api.neighbours.erase(uid.str()); });
  return true;
}

// Whoever vouches for a machine keeps it off until its pods have been deleted.
void power_on_when_clear(Chaos& chaos, const std::string& node) {
  chaos.later(5s, 30s, [&chaos, node] {
    if (!live_pods_on(chaos, node).empty()) return power_on_when_clear(chaos, node);
    set_taint(chaos.world, node, kOutOfService, false);
    chaos.world.computer(node).power_on();
    chaos.let_go(node);
  });
}

void power_fence(Chaos& chaos, const std::string& node) {
  // The administrator vouches for the machine that the Node names, and a newcomer is not yet that.
  const Node* stored = chaos.world.api.nodes.find(node);
  if (stored && !stored->machine.is(chaos.world.computer(node).machine()))
    return chaos.let_go(node);
  chaos.world.computer(node).power_off();
  chaos.later(1s, 20s, [&chaos, node] {
    if (chaos.dice.chance(0.6)) {
      set_taint(chaos.world, node, kOutOfService, true);
    } else {
      for (const Pod* pod : live_pods_on(chaos, node)) {
        if (!chaos.world.truth.lives(pod->ref.uid)) attest(chaos.world, pod->ref.uid);
      }
    }
    power_on_when_clear(chaos, node);
  });
}

void taint_live_node(Chaos& chaos, const std::string& node) {
  if (chaos.world.policy.attest_out_of_service) return power_fence(chaos, node);
  chaos.world.computer(node).set_connected(false);
  chaos.later(0s, 15s, [&chaos, node] { set_taint(chaos.world, node, kOutOfService, true); });
  chaos.later(20s, 70s, [&chaos, node] {
    set_taint(chaos.world, node, kOutOfService, false);
    chaos.world.computer(node).set_connected(true);
    chaos.let_go(node);
  });
}

void replace_machine(Chaos& chaos, const std::string& node) {
  World& world = chaos.world;
  world.computer(node).set_connected(false);
  if (world.policy.attest_deleted_nodes || chaos.dice.chance(0.3)) world.computer(node).power_off();
  if (chaos.dice.chance(0.7)) world.api.nodes.erase(node);
  chaos.later(100ms, 30s, [&chaos, node] {
    chaos.world.replace_computer(node);
    chaos.let_go(node);
  });
}

// The kubelet comes back, and registers its node again only when it is restarted.
void delete_node(Chaos& chaos, const std::string& node) {
  World& world = chaos.world;
  if (world.policy.attest_deleted_nodes) return replace_machine(chaos, node);
  if (chaos.dice.chance(0.7)) world.computer(node).set_connected(false);
  world.api.nodes.erase(node);
  chaos.later(1s, 50s, [&chaos, node] {
    chaos.world.computer(node).set_connected(true);
    chaos.later(0s, 20s, [&chaos, node] {
      chaos.world.computer(node).restart_kubelet(false);
      chaos.let_go(node);
    });
  });
}

}  // namespace

std::span<const Fault> node_faults() {
  static constexpr Fault kFaults[] = {
      {"fault: partition", partition_node},
      {"fault: reboot", on_node<reboot>},
      {"fault: kubelet restart", on_node<restart_kubelet>},
      {"fault: cordon or drain", drain},
      {"fault: scheduler refuses a node", refuse_node},
      {"fault: another pod takes a GPU", add_neighbour},
      {"fault: power fencing", on_node<power_fence>, false},
      {"fault: live node out of service", on_node<taint_live_node>, false},
      {"fault: machine replaced", on_node<replace_machine>, false},
      {"fault: node deleted", on_node<delete_node>, false},
  };
  return kFaults;
}

}  // namespace taskworker::sim
