#pragma once

#include <string>

namespace taskworker {

enum class LogFormat { Text, Json };

// Sends the log to standard error, one line for each message.
void log_to_stderr(LogFormat format, const std::string& level);

}  // namespace taskworker
