#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace runner {

// Why nothing was staged. The reason goes to the controller, and the sentence to the pod's log.
class Failure : public std::runtime_error {
 public:
  Failure(std::string reason, const std::string& sentence)
      : std::runtime_error(sentence), reason_(std::move(reason)) {}

  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  std::string reason_;
};

}  // namespace runner
