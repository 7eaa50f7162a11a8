#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/task.hpp"

namespace taskworker::cli {

struct OwnerUsage {
  std::string ns;
  std::string owner;
  std::int64_t tasks = 0;
  std::int64_t gpus_held = 0;
  std::int64_t gpu_seconds = 0;

  bool operator==(const OwnerUsage&) const = default;
};

// By namespace and owner. What is still held counts up to `now`.
std::vector<OwnerUsage> tally_usage(const std::vector<Task>& tasks, Time now);

}  // namespace taskworker::cli
