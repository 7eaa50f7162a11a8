#pragma once

#include <chrono>
#include <functional>

#include "kube/handle.hpp"

namespace kube {

using Duration = std::chrono::milliseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using WallTime = std::chrono::sys_time<Duration>;

// The one source of time and chance. Every callback in the program runs on it, one at a time, so a
// test can replace it and get the same history from the same seed.
class Loop {
 public:
  virtual ~Loop() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;

  // Uniform in [0, 1).
  virtual double random() = 0;

  // Runs `callback` once after `delay`, and never from inside this call.
  virtual Handle after(Duration delay, std::function<void()> callback) = 0;

  // Runs `callback` soon, in order of posting. The only member that other threads may call.
  virtual void post(std::function<void()> callback) = 0;
};

}  // namespace kube
