#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace taskworker {

// A std::optional for what is large and seldom there. It takes a pointer's room, which counts with
// tens of thousands of workers.
template <class T>
class Rare {
 public:
  using value_type = T;

  // NOLINTBEGIN(google-explicit-constructor): it stands in for a std::optional
  Rare() = default;
  Rare(std::nullopt_t /*none*/) {}
  template <std::convertible_to<T> From = T>
  Rare(From value) : value_(std::make_unique<T>(std::move(value))) {}
  Rare(std::optional<T> value) : Rare(value ? Rare(*std::move(value)) : Rare()) {}
  operator std::optional<T>() const { return value_ ? std::optional(*value_) : std::nullopt; }
  // NOLINTEND(google-explicit-constructor)

  Rare(const Rare& other) : Rare(other ? Rare(*other) : Rare()) {}
  Rare(Rare&&) noexcept = default;
  Rare& operator=(const Rare& other) {
    if (this != &other) *this = Rare(other);
    return *this;
  }
  Rare& operator=(Rare&&) noexcept = default;
  ~Rare() = default;

  // For `rare = {members...}`.
  template <std::convertible_to<T> From = T>
  Rare& operator=(From value) {
    return *this = Rare(T(std::move(value)));
  }

  explicit operator bool() const { return has_value(); }
  [[nodiscard]] bool has_value() const { return value_ != nullptr; }
  [[nodiscard]] const T& value() const {
    return value_ ? *value_ : throw std::bad_optional_access();
  }
  [[nodiscard]] T value_or(T fallback) const { return value_ ? *value_ : std::move(fallback); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }
  void reset() { value_.reset(); }

  bool operator==(const Rare& other) const {
    return value_ && other ? *value_ == *other : has_value() == other.has_value();
  }

 private:
  std::unique_ptr<T> value_;
};

}  // namespace taskworker
