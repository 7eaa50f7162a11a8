// What happens to a node's GPUs and to its NodeInventory. All of it is ordinary.
#include "tests/sim/faults/chaos.hpp"

namespace taskworker::sim {
namespace {

constexpr std::size_t kMostNodes = 4;

void override_for_a_while(Chaos& chaos, const std::string& node, const Override& spec) {
  set_override(chaos.world, node, spec);
  chaos.later(1s, 40s, [&chaos, node] { chaos.world.restore_override(node); });
}

// Some of them, in any order.
std::vector<std::string> draw_devices(Dice& dice, std::vector<std::string> names) {
  dice.shuffle(names);
  if (names.size() > 1 && dice.chance(0.3)) names.pop_back();
  return names;
}

bool change_binding(Chaos& chaos) {
  const std::string node = chaos.pick_node();
  const Gpus& gpus = chaos.world.computer(node).gpus();
  Override spec;
  switch (chaos.dice.between(0, 3)) {
    case 0: spec.binding = Binding::DevicePlugin; break;
    case 1: spec.binding = Binding::Dra; break;
    case 2: spec.gpu_devices = draw_devices(chaos.dice, gpus.uuids()); break;
    default: spec.gpu_devices = draw_devices(chaos.dice, gpus.indices());
  }
  override_for_a_while(chaos, node, spec);
  return true;
}

// The same binding, with other devices, another order or other IDs.
bool edit_devices(Chaos& chaos) {
  const std::string node = chaos.pick_node();
  const Computer& computer = chaos.world.computer(node);
  const GpuSetup setup = computer.options().setup;
  const Gpus& gpus = computer.gpus();
  const auto names =
      draw_devices(chaos.dice, setup == GpuSetup::ByIndex ? gpus.indices() : gpus.uuids());
  Override spec;
  if (setup != GpuSetup::DevicePlugin) spec.gpu_devices = names;
  if (setup == GpuSetup::Dra) spec.binding = Binding::Dra;
  if (setup == GpuSetup::DevicePlugin || (setup != GpuSetup::ByIndex && chaos.dice.chance(0.5))) {
    const auto ids = rv1::IdSet::range(chaos.dice.between(0, 3), 9).lowest(names.size());
    spec.resources = Ids{ids, rv1::IdSet::range(0, 7)};
  }
  override_for_a_while(chaos, node, spec);
  return true;
}

bool break_override(Chaos& chaos) {
  const Override spec = chaos.dice.chance(0.5) ? Override{.gpu_devices = {"0", "0"}}
                                               : Override{.problem = "spec.R: it has two ranks."};
  override_for_a_while(chaos, chaos.pick_node(), spec);
  return true;
}

bool delete_inventory(Chaos& chaos) {
  const std::string node = chaos.pick_node();
  chaos.world.api.inventories.erase(node);
  chaos.later(0s, 30s, [&chaos, node] { chaos.world.restore_override(node); });
  return true;
}

bool lose_gpu(Chaos& chaos) {
  Computer& computer = chaos.world.computer(chaos.pick_node());
  const rv1::Id socket = chaos.dice.between(0, computer.options().gpus - 1);
  computer.set_gpu_working(socket, false);
  chaos.later(1s, 40s, [&computer, socket] { computer.set_gpu_working(socket, true); });
  return true;
}

bool renumber_gpus(Chaos& chaos) {
  const std::string node = chaos.pick_node();
  if (!chaos.seize(node)) return false;
  Computer& computer = chaos.world.computer(node);
  computer.power_off();
  computer.renumber_gpus();
  chaos.later(500ms, 10s, [&chaos, &computer, node] {
    computer.power_on();
    chaos.let_go(node);
  });
  return true;
}

bool add_foreign_claim(Chaos& chaos) {
  World& world = chaos.world;
  const DeviceSlice* slice = chaos.dice.pick(world.api.slices.all());
  if (!slice) return false;
  const auto taken = world.control_plane.scheduler.allocated_on(slice->node);
  for (const PublishedGpu& gpu : slice->gpus) {
    if (taken.contains(gpu.name)) continue;
    const std::string claim = claim_device(world, slice->node, gpu.name);
    chaos.later(1s, 40s, [&world, claim] { world.api.allocations.erase(claim); });
    return true;
  }
  return false;
}

bool add_node(Chaos& chaos) {
  if (chaos.world.node_names().size() >= kMostNodes) return false;
  chaos.world.add_computer(chaos.dice.between(1, 3), GpuSetup::DevicePlugin);
  return true;
}

}  // namespace

std::span<const Fault> inventory_faults() {
  static constexpr Fault kFaults[] = {
      {"fault: binding changed", change_binding},
      {"fault: devices edited", edit_devices},
      {"fault: invalid override", break_override},
      {"fault: inventory deleted", delete_inventory},
      {"fault: GPU lost", lose_gpu},
      {"fault: reboot renumbers GPUs", renumber_gpus},
      {"fault: another claim takes a GPU", add_foreign_claim},
      {"fault: node joins", add_node},
  };
  return kFaults;
}

}  // namespace taskworker::sim
