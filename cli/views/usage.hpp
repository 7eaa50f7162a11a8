#pragma once

#include <cstdint>
#include <optional>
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

  // Of the attempts that a node agent measured.
  std::int64_t measured_gpu_seconds = 0;
  double busy_gpu_seconds = 0;
  std::optional<std::int64_t> peak_memory_mib;

  [[nodiscard]] std::optional<double> utilisation() const;  // From 0 to 1.

  bool operator==(const OwnerUsage&) const = default;
};

// By namespace and owner. What is still held counts up to `now`.
std::vector<OwnerUsage> tally_usage(const std::vector<Task>& tasks, Time now);

}  // namespace taskworker::cli
