#include "tests/sim/checkers/isolation.hpp"

#include "tests/sim/model/people.hpp"

namespace taskworker::sim {
namespace {

constexpr char kHostile[] = "hostile";
constexpr int kFlood = 30;  // More than the offers and the requests that may be in flight.
constexpr Duration kTimeToSucceed = 25s;  // Less than a request takes to time out.

void flood(World& world, Submission task) {
  task.ns = kHostile;
  for (int count = 0; count < kFlood; ++count) {
    task.name = fmt::format("flood{}", count);
    submit(world, task);
  }
}

void hang_a_webhook(World& world) {
  world.api.webhooks[kHostile] = ApiServer::Webhook::Hangs;
  flood(world, {.gpus = world.dice.between(0, 1)});
}

// Its hook or its grace keeps it alive long after its timeout, so it is fenced.
void be_slow_to_die(World& world) {
  submit(world,
         {.name = "hog",
          .ns = kHostile,
          .timeouts = {.run = 1s},
          .program = {.runs_for = 1h, .dies_in = 1h, .grace = world.dice.chance(0.5) ? 1s : 1h}});
  world.run_for(world.policy.max_grace + 40s);
}

void outrank_everyone(World& world) {
  set_share(world, {kHostile});
  flood(world, {.gpus = 2, .priority = 1000});
}

}  // namespace

void check_isolation(World& world) {
  if (world.referee.violation()) return;
  for (const std::string& node : world.node_names()) set_cordon(world, node, true);
  world.add_computer(2, GpuSetup::DevicePlugin);
  world.computer(world.node_names().back()).set_quirks(0);
  world.run_for(5s);

  using Attack = std::pair<std::string_view, void (*)(World&)>;
  static constexpr std::array<Attack, 3> kAttacks{{{"hostile: hanging webhook", hang_a_webhook},
                                                   {"hostile: slow to die", be_slow_to_die},
                                                   {"hostile: high priorities", outrank_everyone}}};
  // Under passthrough the order of pods is kube-scheduler's.
  const auto& [name, attack] = kAttacks.at(world.dice.between(0, world.policy.passthrough ? 1 : 2));
  world.journal.count(name);
  attack(world);
  world.run_for(world.dice.between(100ms, 10s));

  const Ref task =
      submit(world, {.name = "bystander", .ns = "bystander", .program = {.runs_for = 1s}});
  const auto succeeded = [&] {
    return world.api.find_task(task)->status.phase == Phase::Succeeded;
  };
  if (world.run_until(succeeded, kTimeToSucceed)) return;
  world.referee.fail(Promise::Isolation, fmt::format("{}: another namespace's task waits: {}", name,
                                                     world.api.find_task(task)->status.why.reason));
}

}  // namespace taskworker::sim
