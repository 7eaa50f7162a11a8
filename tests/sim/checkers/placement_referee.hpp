#pragma once

#include <set>

#include "tests/sim/checkers/referee.hpp"

namespace taskworker::sim {

// Watches grants, reservations and inventories, and tells the referee of any that break a rule.
class PlacementReferee {
 public:
  PlacementReferee(Stage& stage, Referee& referee);

 private:
  void pod_ungated(const PodFacts& pod);
  void check_grant(const Task& task, const Grant& grant);
  void reservation_made(const Task& task);
  void reservation_ended(const Reservation& reservation, const Task& task);
  void check_limit(const std::string& ns);
  void check_apart(const Task& reserver, const Assignment& other, const Uid& holder);
  void inventory_changed(const NodeInventory* before, const NodeInventory& inventory);

  Stage& stage_;
  Referee& referee_;
  std::set<rv1::Id> contested_ranks_;  // Two inventories have had them at once.
  std::set<std::string> renumbered_;   // Nodes whose GPU IDs an administrator has ever chosen.
};

}  // namespace taskworker::sim
