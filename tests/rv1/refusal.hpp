#pragma once

#include <functional>
#include <string>

#include "core/rv1/error.hpp"

namespace rv1 {

// The message of the Error that `action` throws.
inline std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace rv1
