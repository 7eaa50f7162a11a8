#pragma once

#include <stdexcept>

namespace taskworker {

// Something a user wrote cannot be accepted, and trying again will not help.
// The message names the field and the fix, and is short enough for a status condition.
class InvalidInput : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace taskworker
