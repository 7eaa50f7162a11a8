#pragma once

#include <functional>
#include <vector>

namespace taskworker {

// Announces a change to whoever has asked, so that its source need not know who depends on it.
// Listeners must outlive it, or end together with it.
template <class... Arguments>
class Signal {
 public:
  void listen(std::function<void(Arguments...)> listener) {
    listeners_.push_back(std::move(listener));
  }

  void operator()(Arguments... arguments) const {
    for (const auto& listener : listeners_) listener(arguments...);
  }

 private:
  std::vector<std::function<void(Arguments...)>> listeners_;
};

}  // namespace taskworker
