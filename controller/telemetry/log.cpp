#include "controller/telemetry/log.hpp"

#include <spdlog/spdlog.h>

namespace taskworker {

void log(Level level, std::string_view message) {
  switch (level) {
    case Level::Debug: spdlog::debug(message); break;
    case Level::Info: spdlog::info(message); break;
    case Level::Warning: spdlog::warn(message); break;
  }
}

}  // namespace taskworker
