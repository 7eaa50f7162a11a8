#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/capacity/sharing.hpp"
#include "core/model/names.hpp"

namespace taskworker {

class Fleet;

// The state of the whole cluster, as a few numbers.
struct Gauges {
  std::array<std::int64_t, kNames<Phase>.size()> tasks{};  // By phase.
  Seconds longest_wait{};
  std::int64_t free_gpus = 0;
  std::int64_t held_gpus = 0;
  std::int64_t fenced_gpus = 0;
  std::int64_t unhealthy_gpus = 0;
  std::int64_t fenced_workers = 0;
  std::int64_t agents = 0;

  struct Tenant {
    GpuShare share;
    std::int64_t gpus = 0;
    double recent_gpu_seconds = 0;
  };
  std::vector<Tenant> tenants;  // The namespaces that have a GPUShare.

  void count(const Task& task, Time now);
  void count(const Fleet& fleet);
  void count_tenants(const Fleet& fleet, const RecentUse& use, RecentUse::Moment now);
};

}  // namespace taskworker
