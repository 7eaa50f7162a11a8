#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <variant>

namespace kube {

// A resourceVersion. Versions of one resource type rise with every write; 0 means none.
using Version = std::uint64_t;

// Why a request failed.
struct Error {
  int code = 0;        // The HTTP status, or 0 when no answer came.
  std::string reason;  // The API server's word for it, such as "AlreadyExists".
  std::string message;

  [[nodiscard]] bool not_found() const { return code == 404; }
  [[nodiscard]] bool conflict() const { return code == 409; }
  [[nodiscard]] bool forbidden() const { return code == 403; }
  [[nodiscard]] bool invalid() const { return code == 400 || code == 413 || code == 422; }
};

// A value, or the error in its place. A write that failed with code 0 or 5xx may still take effect,
// at any later time.
template <class T>
class Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  [[nodiscard]] bool ok() const { return state_.index() == 0; }
  [[nodiscard]] T& value() { return std::get<0>(state_); }
  [[nodiscard]] const T& value() const { return std::get<0>(state_); }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

// Called once on the loop, and never from inside the call that was given it.
template <class T>
using Reply = std::function<void(Result<T>)>;

// The value of a request whose answer does not matter.
struct Done {};

}  // namespace kube
