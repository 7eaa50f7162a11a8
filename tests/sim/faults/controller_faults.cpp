// Faults of the controller's processes and of their connections.
#include "tests/sim/faults/chaos.hpp"

namespace taskworker::sim {
namespace {

template <void (*Strike)(Chaos&, Replica&)>
bool on_replica(Chaos& chaos) {
  Replica* replica = chaos.pick_replica();
  if (replica) Strike(chaos, *replica);
  return replica != nullptr;
}

Topic pick_topic(Dice& dice) {
  if (dice.chance(0.5)) return dice.chance(0.5) ? Topic::Pods : Topic::Tasks;
  return dice.chance(0.4) ? Topic::Nodes : static_cast<Topic>(dice.between(0, kTopics - 1));
}

// Most of the time a controller is idle, so this counts steps from the next change to a pod.
void at_some_step(Chaos& chaos, Replica& replica, const Action& action) {
  chaos.ambush([](const Pod&) { return true; },
               [&chaos, &replica, action](const Pod&) {
                 replica.loop.interrupt_after(chaos.dice.between(1, 12), action);
                 chaos.later(10s, 10s, [&replica] { replica.loop.interrupt_after(0, nullptr); });
               });
}

void crash(Chaos& chaos, Replica& replica) {
  at_some_step(chaos, replica, [&replica] { replica.crash(); });
}

void shut_down(Chaos& chaos, Replica& replica) {
  at_some_step(chaos, replica, [&replica] { replica.shut_down(); });
}

// On waking, it hears of the Lease no sooner than of anything else.
void pause_replica(Chaos& chaos, Replica& replica) {
  at_some_step(chaos, replica, [&chaos, &replica] {
    const Duration length = chaos.dice.between(1s, 45s);
    replica.loop.pause(length);
    if (chaos.dice.chance(0.5)) replica.link.cut_lease(length + chaos.dice.between(0s, 10s));
    if (chaos.dice.chance(0.5)) replica.link.relist(pick_topic(chaos.dice));
  });
}

// Two replicas then both believe that they lead, and neither sees the other's pods at once.
void split_brain(Chaos& chaos, Replica& replica) {
  replica.link.cut_lease(chaos.dice.between(20s, 80s));
  chaos.later(15s, 25s, [&chaos] {
    for (Replica* each : chaos.world.live_replicas()) {
      if (chaos.dice.chance(0.7)) each->link.stall(Topic::Pods, chaos.dice.between(1s, 20s));
      if (chaos.dice.chance(0.3)) each->link.stall(Topic::Tasks, chaos.dice.between(1s, 20s));
    }
  });
}

// A reservation reaches the former leader alone, while its successor is granting a GPU.
void reserve_behind_successor(Chaos& chaos, Replica& former) {
  former.link.cut_lease(50s);
  former.link.stall(Topic::Pods, 50s);
  chaos.later(20s, 25s, [&chaos, &former] {
    Replica* successor = chaos.world.leader();
    if (!successor || successor == &former) return;
    former.link.stall(Topic::Tasks, 500ms);
    successor->link.doom("read lease", Fate::served(3s, 1ms));
    submit(chaos.world, {.name = chaos.world.api.new_uid("task").str()});
    chaos.later(1s, 1500ms, [&chaos, successor] {
      successor->link.stall(Topic::Tasks, 10s);
      submit(chaos.world, {.name = chaos.world.api.new_uid("task").str(), .reservation = 30s});
    });
  });
}

void cut_off(Chaos& chaos, Replica& replica) { replica.link.cut(chaos.dice.between(1s, 40s)); }

void degrade(Chaos& chaos, Replica& replica) {
  const double probability = 0.05 + chaos.dice.fraction() / 2;
  replica.link.degrade(probability, chaos.dice.between(5s, 60s));
}

void stall(Chaos& chaos, Replica& replica) {
  const Topic topic = pick_topic(chaos.dice);
  replica.link.stall(topic, chaos.dice.between(200ms, 40s));
}

void relist(Chaos& chaos, Replica& replica) {
  const Topic topic = pick_topic(chaos.dice);
  replica.link.stall(topic, chaos.dice.between(0s, 30s));
  replica.link.relist(topic);
}

void replay(Chaos& chaos, Replica& replica) {
  const Topic topic = pick_topic(chaos.dice);
  replica.link.replay(topic, chaos.dice.between(1, 20));
}

// As two rollouts would: one that drops a flag, and one that restores it.
bool change_flags(Chaos& chaos) {
  const auto roll_out = [&chaos](bool missing) {
    chaos.world.truth.flag_missing = missing;
    for (Replica* replica : chaos.world.live_replicas()) replica->shut_down();
  };
  roll_out(true);
  chaos.later(25s, 60s, [roll_out, &chaos] {
    roll_out(false);
    chaos.later(5s, 5s, [] {});  // The fault lasts until they have exited.
  });
  return true;
}

bool stop_api_server(Chaos& chaos) {
  const Duration length = chaos.dice.between(1s, 25s);
  for (Replica* replica : chaos.world.live_replicas()) {
    replica->link.cut(length);
    for (int topic = 0; topic < kTopics; ++topic) replica->link.relist(static_cast<Topic>(topic));
  }
  return true;
}

}  // namespace

std::span<const Fault> controller_faults() {
  static constexpr Fault kFaults[] = {
      {"fault: crash", on_replica<crash>},
      {"fault: clean shutdown", on_replica<shut_down>},
      {"fault: pause", on_replica<pause_replica>},
      {"fault: two leaders", on_replica<split_brain>},
      {"fault: two leaders and a reservation", on_replica<reserve_behind_successor>},
      {"fault: replica cut off", on_replica<cut_off>},
      {"fault: bad network", on_replica<degrade>},
      {"fault: stale watch", on_replica<stall>},
      {"fault: relist", on_replica<relist>},
      {"fault: replayed watch", on_replica<replay>},
      {"fault: restart with other flags", change_flags},
      {"fault: API server restart", stop_api_server},
  };
  return kFaults;
}

}  // namespace taskworker::sim
