#pragma once

#include <map>

#include "core/model/policy.hpp"
#include "tests/sim/checkers/referee.hpp"

namespace taskworker::sim {

// Holds each preemption to the rules of docs/preemption.md. That a victim is gone before its GPUs
// are granted again is promise 1.
class PreemptionReferee {
 public:
  PreemptionReferee(Stage& stage, Referee& referee, const Policy& policy);

 private:
  void preempted(const Task& victim);
  [[nodiscard]] std::string_view fault_in(const Task& victim, const Task& asker);

  Stage& stage_;
  Referee& referee_;
  Seconds min_run_;
  std::map<std::pair<Uid, Uid>, int> times_;  // How often the first was stopped for the second.
};

}  // namespace taskworker::sim
