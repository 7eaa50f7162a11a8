#pragma once

#include "kube/loop.hpp"

namespace kube {

// The waits between tries of something that keeps failing.
class Backoff {
 public:
  explicit Backoff(Duration first = Duration{200}, Duration longest = Duration{30'000})
      : first_(first), longest_(longest), ceiling_(first) {}

  // A random wait in the upper half of a ceiling, which starts at `first` and doubles with each
  // call up to `longest`. The chance keeps clients that failed together from returning together.
  Duration next(Loop& loop);

  // Starts again from `first`, after a success.
  void reset() { ceiling_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration ceiling_;
};

}  // namespace kube
