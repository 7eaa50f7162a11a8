#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "kube/detail/lifetime.hpp"
#include "kube/handle.hpp"

namespace kube::detail {

// Callbacks that wait for one shared piece of work. Any of them may add or cancel waiters, or
// destroy the list.
template <class... Args>
class Waiters {
 public:
  using Mark = std::uint64_t;

  Handle add(std::function<void(Args...)> callback) {
    waiting_.emplace(next_, std::move(callback));
    return Handle([this, alive = lifetime_.observe(), id = next_++] {
      // Extracted first, because the callback may own handles of other waiters.
      if (!alive.expired()) waiting_.extract(id);
    });
  }

  [[nodiscard]] bool empty() const { return waiting_.empty(); }

  // Divides those added so far from those to come.
  [[nodiscard]] Mark mark() const { return next_; }

  // Calls and removes those added before `mark`, oldest first.
  void release(Mark mark, const Args&... args) {
    const auto alive = lifetime_.observe();
    while (!alive.expired() && !empty() && waiting_.begin()->first < mark) {
      waiting_.extract(waiting_.begin()).mapped()(args...);
    }
  }

 private:
  std::map<Mark, std::function<void(Args...)>> waiting_;
  Mark next_ = 0;
  Lifetime lifetime_;  // Last, so that it expires before the callbacks are destroyed.
};

}  // namespace kube::detail
