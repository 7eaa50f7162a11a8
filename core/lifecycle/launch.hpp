// How far this leader has come with a task's next attempt:
//
//   Idle --offer--> Creating --last pod seen--> Confirming --Lease read--> Confirmed
//   Idle --offer--> Reserving
//
// Creating and Reserving go back to Idle when the offer is withdrawn. All of it lives in memory
// alone: a successor finds the gated pods, if there are any, and withdraws them.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <variant>
#include <vector>

#include "core/model/grant.hpp"

namespace taskworker {

class Launch {
 public:
  struct Idle {};
  // The offer gets no pod, and is committed in the task's status.
  struct Reserving {
    Rare<Assignment> offer;
    Time due;                  // The offer is taken back then.
    Version confirmed_at = 0;  // We still led after the task had this version.
  };
  struct Creating {
    std::vector<Assignment> offers;  // For the members that have no pod yet. Never empty.
    Time due;
    std::set<Uid> pods;
  };
  // Every member has its gated pod.
  struct Confirming {
    std::set<Uid> pods;
  };
  // We still led after all of them existed, so their grant may be recorded.
  struct Confirmed {
    std::set<Uid> pods;
  };

  void offer_reservation(Assignment offer, Time due);
  void offer_pods(std::vector<Assignment> offered, Time due);
  // The pod takes over an offer if it carries that very grant, and the rest get until `due`.
  bool adopt(const Uid& pod, const Assignment& assignment, Time due);
  // A read of the Lease, begun when there were these pods and this version, has found us leading.
  void confirm(const std::set<Uid>& pods, Version version);
  void withdraw();

  template <class State>
  [[nodiscard]] const State* in() const {
    return std::get_if<State>(&state_);
  }
  // The tentative grants, which the ledger holds in the task's name.
  [[nodiscard]] std::span<const Assignment> offers() const;
  [[nodiscard]] std::optional<Time> due() const;
  [[nodiscard]] const std::set<Uid>& pods() const;

 private:
  std::variant<Idle, Reserving, Creating, Confirming, Confirmed> state_;
};

}  // namespace taskworker
