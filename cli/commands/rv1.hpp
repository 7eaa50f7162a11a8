#pragma once

#include <string>

#include "core/rv1/operations.hpp"

namespace taskworker::cli {

std::string command_name(const rv1::Operation& operation);

}  // namespace taskworker::cli
