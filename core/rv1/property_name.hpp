#pragma once

#include <string_view>

#include "error.hpp"

namespace rv1 {

// Throws Error unless `name` is non-empty UTF-8 without any of ! & ' " ^ ` | ( ).
void check_property_name(std::string_view name);

}  // namespace rv1
