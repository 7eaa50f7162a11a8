#include "tests/sim/history.hpp"

#include "tests/sim/checkers/ending.hpp"
#include "tests/sim/checkers/isolation.hpp"
#include "tests/sim/faults/chaos.hpp"

namespace taskworker::sim {
namespace {

constexpr Duration kTimeOfFaults = 100s;

std::vector<const Fault*> all_faults() {
  std::vector<const Fault*> faults;
  for (const auto family :
       {agent_faults(), controller_faults(), inventory_faults(), node_faults(), object_faults()}) {
    for (const Fault& fault : family) faults.push_back(&fault);
  }
  return faults;
}

Settings draw_settings(std::uint64_t seed, bool tracing) {
  Dice dice(~seed);
  Settings settings{.seed = seed, .tracing = tracing, .gpus = {2}};
  for (int more = dice.between(0, 2); more > 0; --more) settings.gpus.push_back(dice.between(1, 3));
  settings.policy = {.attest_deleted_nodes = dice.chance(0.25),
                     .attest_out_of_service = dice.chance(0.25)};
  settings.quirks = dice.chance(0.2) ? 0 : dice.fraction();
  settings.policy.passthrough = dice.chance(0.15);
  while (!settings.policy.passthrough && settings.setups.size() < settings.gpus.size()) {
    settings.setups.push_back(dice.chance(0.35) ? GpuSetup::DevicePlugin
                                                : static_cast<GpuSetup>(dice.between(1, 3)));
  }
  if (dice.chance(0.3))
    settings.shares.push_back({"default", dice.between(2, 3), dice.between(1, 3)});
  settings.agents = dice.chance(0.4) ? 0.85 : 0;
  settings.policy.min_run = Seconds(dice.between(0, 1) * dice.between(1, 10));
  return settings;
}

void plan_tasks(Chaos& chaos) {
  for (int burst = chaos.dice.between(2, 5); burst > 0; --burst) {
    chaos.later(0s, kTimeOfFaults * 3 / 4, [&chaos] {
      for (int size = chaos.dice.between(1, 3); size > 0; --size) {
        chaos.submit_random_task(fmt::format("task{}", chaos.dice.between(1, 99)));
      }
    });
  }
}

// Each history draws from a few kinds of fault only, so that those meet each other often.
void plan_faults(Chaos& chaos, bool ordinary) {
  auto faults = all_faults();
  std::erase_if(faults, [&](const Fault* fault) { return ordinary && !fault->ordinary; });
  std::vector<const Fault*> chosen;
  for (int kinds = chaos.dice.between(2, 10); kinds > 0; --kinds) {
    chosen.push_back(chaos.dice.pick(faults));
  }
  for (int count = chaos.dice.between(3, 24); count > 0; --count) {
    chaos.later(1s, kTimeOfFaults, [&chaos, fault = chaos.dice.pick(chosen)] {
      chaos.world.journal.note("chaos", "{}", fault->name);
      if (fault->strike(chaos)) chaos.world.journal.count(fault->name);
    });
  }
  if (chaos.dice.chance(0.7)) return;
  for (Replica* replica : chaos.world.live_replicas()) replica->link.degrade(0.15, kTimeOfFaults);
}

}  // namespace

History run_history(std::uint64_t seed, bool tracing) {
  World world(draw_settings(seed, tracing));
  Chaos chaos(world);
  const bool ordinary = world.dice.chance(0.3);
  if (ordinary) world.journal.count("history: ordinary faults only");
  if (world.policy.passthrough) world.journal.count("history: passthrough");
  plan_tasks(chaos);
  plan_faults(chaos, ordinary);
  if (!world.run_until([&] { return !chaos.busy(); }, 1h)) {
    world.referee.fail(Promise::EverythingEnds, "a fault was never undone");
  }
  check_ending(world);
  if (ordinary && !world.api.attestations.empty()) {
    world.referee.fail(Promise::EverythingEnds, "ordinary faults needed an attestation");
  }
  if (world.dice.chance(0.2)) check_isolation(world);
  return {world.referee.violation(), world.journal.tally(), world.journal.trace(),
          world.clock.now().time_since_epoch()};
}

std::vector<std::string_view> expected_kinds() {
  std::vector<std::string_view> kinds{
      "Succeeded", "Failed", "Cancelled", "Fenced",
      // Evidence.
      "KubeletReport", "NeverBound", "Reboot", "Attestation", "AgentReport",
      // Causes of a stop.
      "Deleted", "StartTimeout", "RunTimeout", "CannotStart", "Unschedulable", "Superseded",
      "GateBypassed", "Disrupted", "NodeRebooted", "NodeReplaced", "PeerFailed",
      // Gangs and shares.
      "gang: member follows", "gang: recorded in part", "gang: succeeded", "grant: up to a limit",
      // Agents and preemption.
      "agent: keeps a seal", "agent: vetoes", "agent: reports late", "agent: stops a worker",
      "GPURefused", "GPUFailed", "Preempted", "preemption: of a gang",
      "preemption: for a reservation", "preemption: for a share",
      // Placement.
      "DevicePlugin", "Visibility", "DRA", "grant: under a constraint", "history: passthrough",
      "Reserved", "reservation: cancelled", "reservation: expired", "reservation: lost",
      "reservation: template refused", "reservation: used", "placeholder: asks",
      "placeholder: shows demand", "placeholder: bound", "NodeRefused",
      // The rest.
      "hostile: hanging webhook", "hostile: slow to die", "hostile: high priorities",
      "ConfigurationMissing", "kubelet: enforces a deadline", "worker: exits with 0 on SIGTERM",
      "attestation: accepted", "attestation: refused", "attestation: by policy", "fence: tombstone",
      "history: ordinary faults only", "kubelet: rejects a pod", "kubelet: reports before the kill",
      "kubelet: starts a container again", "leader: deposed", "PodGC: fails a pod",
      "request: failed", "request: lands late", "request: lost", "request: over quota",
      "request: reply lost", "request: slow", "request: slow reply"};
  for (const Fault* fault : all_faults()) kinds.push_back(fault->name);
  return kinds;
}

}  // namespace taskworker::sim
