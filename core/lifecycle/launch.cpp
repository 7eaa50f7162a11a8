#include "core/lifecycle/launch.hpp"

#include <cassert>

namespace taskworker {

void Launch::offer_reservation(Assignment offer, Time due) {
  assert(offers().empty());
  state_ = Reserving{std::move(offer), due};
}

void Launch::offer_pods(std::vector<Assignment> offered, Time due) {
  assert(offers().empty() && !offered.empty());
  state_ = Creating{std::move(offered), due};
}

bool Launch::adopt(const Uid& pod, const Assignment& assignment, Time due) {
  auto* creating = std::get_if<Creating>(&state_);
  if (!creating || std::erase(creating->offers, assignment) == 0) return false;
  creating->pods.insert(pod);
  creating->due = due;
  if (creating->offers.empty()) state_ = Confirming{std::move(creating->pods)};
  return true;
}

void Launch::confirm(const std::set<Uid>& pods, Version version) {
  if (auto* reserving = std::get_if<Reserving>(&state_)) reserving->confirmed_at = version;
  if (const auto* confirming = in<Confirming>(); confirming && confirming->pods == pods) {
    state_ = Confirmed{pods};
  }
}

void Launch::withdraw() {
  if (!offers().empty()) state_ = Idle{};
}

std::span<const Assignment> Launch::offers() const {
  if (const auto* reserving = in<Reserving>()) return {&*reserving->offer, 1};
  if (const auto* creating = in<Creating>()) return creating->offers;
  return {};
}

std::optional<Time> Launch::due() const {
  if (const auto* reserving = in<Reserving>()) return reserving->due;
  if (const auto* creating = in<Creating>()) return creating->due;
  return std::nullopt;
}

const std::set<Uid>& Launch::pods() const {
  static const std::set<Uid> none;
  if (const auto* creating = in<Creating>()) return creating->pods;
  if (const auto* confirming = in<Confirming>()) return confirming->pods;
  if (const auto* confirmed = in<Confirmed>()) return confirmed->pods;
  return none;
}

}  // namespace taskworker
