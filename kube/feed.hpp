#pragma once

#include <functional>
#include <vector>

#include "kube/result.hpp"

namespace kube {

// Receives one collection. `listed` comes first, with a consistent read begun after subscribing,
// and again whenever the watch had to start over. Changes follow it in order.
template <class T>
struct Feed {
  std::function<void(std::vector<T>, Version)> listed;
  std::function<void(T)> changed;
  std::function<void(T)> removed;  // Gets the object's last state.
};

}  // namespace kube
