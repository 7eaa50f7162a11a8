#pragma once

#include <functional>
#include <stdexcept>

#include "kube/event_loop.hpp"

namespace kube::test {

// Runs `loop` until `condition` holds. The limit only turns a hang into a failure.
inline void await(EventLoop& loop, const std::function<bool()>& condition) {
  const Instant limit = loop.now() + std::chrono::seconds{60};
  while (!condition()) {
    if (loop.now() > limit) throw std::runtime_error("what the test waited for never happened");
    const Handle tick = loop.after(Duration{1}, [&loop] { loop.stop(); });
    loop.run();
  }
}

}  // namespace kube::test
