#pragma once

#include <array>
#include <cstdint>

#include "core/names.hpp"

namespace taskworker {

class Fleet;

// The state of the whole cluster, as a few numbers.
struct Census {
  std::array<std::int64_t, kNames<Phase>.size()> tasks{};  // By phase.
  Seconds longest_wait{};
  std::int64_t free_gpus = 0;
  std::int64_t held_gpus = 0;
  std::int64_t fenced_gpus = 0;
  std::int64_t fenced_workers = 0;

  void count(const Task& task, Time now);
  void count(const Fleet& fleet);
};

}  // namespace taskworker
