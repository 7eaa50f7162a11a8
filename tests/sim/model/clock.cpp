#include "tests/sim/model/clock.hpp"

#include <algorithm>

namespace taskworker::sim {

std::uint64_t Dice::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

kube::WallTime Clock::wall_time() const {
  constexpr kube::WallTime kStart{1'800'000'000s};
  return kStart + now_.time_since_epoch();
}

void Clock::after(Duration delay, Action action) {
  heap_.push_back({now_ + std::max(delay, Duration::zero()), scheduled_++, std::move(action)});
  std::push_heap(heap_.begin(), heap_.end());
}

bool Clock::step(Instant limit) {
  if (heap_.empty() || heap_.front().due > limit) {
    now_ = limit;
    return false;
  }
  std::pop_heap(heap_.begin(), heap_.end());
  const Entry entry = std::move(heap_.back());
  heap_.pop_back();
  now_ = entry.due;
  entry.action();
  return true;
}

}  // namespace taskworker::sim
