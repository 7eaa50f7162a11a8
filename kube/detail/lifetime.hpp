#pragma once

#include <memory>

namespace kube::detail {

// A member that lets its owner find out whether a callback has just destroyed it.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  // Expires with the owner.
  [[nodiscard]] std::weak_ptr<void> observe() const { return token_; }

 private:
  std::shared_ptr<char> token_ = std::make_shared<char>();
};

}  // namespace kube::detail
