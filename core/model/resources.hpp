#pragma once

#include <compare>
#include <cstdint>

namespace taskworker {

// Amounts of what kube-scheduler counts on a node.
struct Resources {
  std::int64_t gpus = 0;
  std::int64_t milli_cpus = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t pods = 0;

  Resources& operator+=(const Resources& other) { return add(other, 1); }
  Resources& operator-=(const Resources& other) { return add(other, -1); }
  friend Resources operator-(Resources left, const Resources& right) { return left -= right; }
  auto operator<=>(const Resources&) const = default;

  // What is not asked for does not matter, even where it is overdrawn.
  [[nodiscard]] bool fits_in(const Resources& room) const {
    const auto fits = [](std::int64_t asked, std::int64_t left) { return !asked || asked <= left; };
    return fits(gpus, room.gpus) && fits(milli_cpus, room.milli_cpus) &&
           fits(memory_bytes, room.memory_bytes) && fits(pods, room.pods);
  }

  Resources& add(const Resources& other, int sign) {
    gpus += sign * other.gpus;
    milli_cpus += sign * other.milli_cpus;
    memory_bytes += sign * other.memory_bytes;
    pods += sign * other.pods;
    return *this;
  }
};

}  // namespace taskworker
