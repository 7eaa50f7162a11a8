#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/model/basics.hpp"
#include "kube/loop.hpp"

namespace taskworker::sim {

using kube::Duration;
using kube::Instant;
using Action = std::function<void()>;
using namespace std::chrono_literals;

// SplitMix64. The standard distributions differ between libraries, and a seed must not.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }
  int between(int low, int high) { return low + static_cast<int>(next() % (high - low + 1)); }
  Duration between(Duration low, Duration high) {
    return Duration(between(static_cast<int>(low.count()), static_cast<int>(high.count())));
  }

  // Null if there is nothing to pick.
  template <class T>
  T* pick(const std::vector<T*>& choices) {
    return choices.empty() ? nullptr : choices[next() % choices.size()];
  }

  template <class T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[next() % left]);
    }
  }

 private:
  std::uint64_t next();

  std::uint64_t state_;
};

// Virtual time: it jumps from one action to the next, and ties run in the order of scheduling.
class Clock {
 public:
  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] kube::WallTime wall_time() const;
  [[nodiscard]] Time time() const { return std::chrono::floor<Seconds>(wall_time()); }

  void after(Duration delay, Action action);

  // Runs the next action that is due by `limit`. With none, moves to `limit` and returns false.
  bool step(Instant limit);

 private:
  struct Entry {
    Instant due;
    std::uint64_t order = 0;
    Action action;

    bool operator<(const Entry& other) const {
      return due != other.due ? due > other.due : order > other.order;
    }
  };

  Instant now_;
  std::uint64_t scheduled_ = 0;
  std::vector<Entry> heap_;
};

}  // namespace taskworker::sim
