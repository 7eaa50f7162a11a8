#pragma once

#include <set>
#include <span>
#include <string_view>

#include "tests/sim/model/people.hpp"
#include "tests/sim/world.hpp"

namespace taskworker::sim {

// The tools that faults are made with, and what they have yet to undo.
class Chaos {
 public:
  explicit Chaos(World& its_world) : world(its_world), dice(its_world.dice) {}

  // Runs the next part of a fault after a random delay.
  void later(Duration soonest, Duration latest, Action action);
  [[nodiscard]] bool busy() const { return parts_to_come_ > 0; }

  // Each is null or empty if there is no such thing now.
  Replica* pick_replica();  // Mostly the leader.
  const Task* pick_task();
  const Pod* pick_pod(const std::function<bool(const Pod&)>& suits);
  const Pod* pick_bound_pod();
  std::string pick_node();

  // A node suffers one outage at a time. `seize` returns whether it was free.
  bool seize(const std::string& node) { return seized_.insert(node).second; }
  void let_go(const std::string& node) { seized_.erase(node); }

  // Calls `action` at once when a pod next changes into a state that `suits`, if that is soon.
  void ambush(std::function<bool(const Pod&)> suits, std::function<void(const Pod&)> action);

  // Cuts off a node's kubelet for a while, unless it has an outage already.
  bool partition(const std::string& node);

  void submit_random_task(const std::string& name);

  World& world;
  Dice& dice;
  const bool lending = dice.chance(0.35);  // Many tasks are preemptible, and many are urgent.

 private:
  void follow_up_reservation(const Ref& task, Seconds length);

  int parts_to_come_ = 0;
  std::set<std::string> seized_;
};

struct Fault {
  std::string_view name;
  // Returns whether it found something to strike.
  bool (*strike)(Chaos&);
  // Whether it belongs to a cluster's ordinary life, which never needs an attestation.
  bool ordinary = true;
};

std::span<const Fault> agent_faults();
std::span<const Fault> controller_faults();
std::span<const Fault> inventory_faults();
std::span<const Fault> node_faults();
std::span<const Fault> object_faults();

}  // namespace taskworker::sim
