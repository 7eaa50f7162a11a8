#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace taskworker {

// Amounts of what kube-scheduler counts on a node.
struct Resources {
  std::int64_t gpus = 0;
  std::int64_t milli_cpus = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t pods = 0;
  std::map<std::string, std::int64_t> other;  // Such as ephemeral-storage. No amount is 0.

  Resources& operator+=(const Resources& more) { return add(more, 1); }
  Resources& operator-=(const Resources& less) { return add(less, -1); }
  friend Resources operator-(Resources left, const Resources& right) { return left -= right; }
  auto operator<=>(const Resources&) const = default;

  [[nodiscard]] std::int64_t amount_of(const std::string& name) const {
    const auto found = other.find(name);
    return found == other.end() ? 0 : found->second;
  }

  // The first of `other` that `room` has too little of, or null.
  [[nodiscard]] const std::string* lacking_in(const Resources& room) const {
    const auto found = std::ranges::find_if(
        other, [&](const auto& asked) { return asked.second > room.amount_of(asked.first); });
    return found == other.end() ? nullptr : &found->first;
  }

  // What is not asked for does not matter, even where it is overdrawn.
  [[nodiscard]] bool fits_in(const Resources& room) const {
    const auto fits = [](std::int64_t asked, std::int64_t left) { return !asked || asked <= left; };
    return fits(gpus, room.gpus) && fits(milli_cpus, room.milli_cpus) &&
           fits(memory_bytes, room.memory_bytes) && fits(pods, room.pods) && !lacking_in(room);
  }

  Resources& add(const Resources& more, int sign) {
    gpus += sign * more.gpus;
    milli_cpus += sign * more.milli_cpus;
    memory_bytes += sign * more.memory_bytes;
    pods += sign * more.pods;
    for (const auto& [name, amount] : more.other) {
      other[name] += sign * amount;
      if (other[name] == 0) other.erase(name);
    }
    return *this;
  }
};

}  // namespace taskworker
