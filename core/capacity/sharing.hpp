// How GPUs are divided between namespaces.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace taskworker {

// An administrator's terms for the namespace that it is named after.
struct GpuShare {
  std::string ns;
  std::optional<std::int64_t> limit;
  int weight = 1;
  int max_priority = 0;

  bool operator==(const GpuShare&) const = default;
};

// What a task's priority counts for against other namespaces. `share` is its own, or null.
inline int priority_across_namespaces(int priority, const GpuShare* share) {
  return std::min(priority, share ? share->max_priority : 0);
}

// The GPU-seconds that each namespace has held, each counting for less as it recedes.
class RecentUse {
 public:
  using Moment = std::chrono::sys_time<std::chrono::milliseconds>;

  static constexpr std::chrono::minutes kHalfLife{15};

  // From `now` on, the namespace holds this many GPUs.
  void set_held(const std::string& ns, std::int64_t gpus, Moment now);
  // It also held these in the past, before this object knew of it.
  void add_past(const std::string& ns, std::int64_t gpus, Moment from, Moment until, Moment now);

  [[nodiscard]] double gpu_seconds(const std::string& ns, Moment now) const;

  // What decides who goes first. It counts the next few seconds of what is held, so that the
  // grants of one instant are divided too.
  [[nodiscard]] double weighted(const std::string& ns, int weight, Moment now) const;

 private:
  struct Account {
    double gpu_seconds = 0;
    Moment at;
    std::int64_t held = 0;

    [[nodiscard]] double as_of(Moment now) const;
  };

  Account& brought_to(const std::string& ns, Moment now);

  std::map<std::string, Account> accounts_;
  std::size_t sweep_at_ = 0;
};

}  // namespace taskworker
