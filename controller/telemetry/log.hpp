#pragma once

#include <string_view>

namespace taskworker {

enum class Level { Debug, Info, Warning };

// Writes to spdlog's default logger, whose header is too costly to include everywhere.
void log(Level level, std::string_view message);

}  // namespace taskworker
