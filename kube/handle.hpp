#pragma once

#include <functional>
#include <utility>

namespace kube {

// Owns something under way, such as a timer or a watch. Once the handle is destroyed or replaced,
// none of its callbacks runs again. That may happen inside one of those callbacks.
class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(std::function<void()> cancel) : cancel_(std::move(cancel)) {}
  Handle(Handle&& other) noexcept : cancel_(std::exchange(other.cancel_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    Handle replaced(std::move(other));
    cancel_.swap(replaced.cancel_);
    return *this;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (cancel_) cancel_();
  }

  explicit operator bool() const { return static_cast<bool>(cancel_); }

 private:
  std::function<void()> cancel_;
};

}  // namespace kube
