#include "kube/backoff.hpp"

#include <algorithm>

namespace kube {

Duration Backoff::next(Loop& loop) {
  const Duration ceiling = std::min(ceiling_, longest_);
  ceiling_ = 2 * ceiling;
  return std::chrono::ceil<Duration>(ceiling * (1 + loop.random()) / 2);
}

}  // namespace kube
