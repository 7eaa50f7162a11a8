// A container's log, between the kubelet and the screen.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/basics.hpp"

namespace taskworker::cli {

// Takes the timestamps off a log, and remembers the place, so that a broken stream can go on with
// no byte lost or repeated. The kubelet can only start again at a whole second.
class LogCursor {
 public:
  // The new text in the next piece of the stream, which may be cut anywhere.
  std::string take(std::string_view piece);

  // Prepares for a new stream, and returns the `sinceTime` to ask for.
  std::optional<Time> rewind();

 private:
  void begin_line(std::string& text);

  std::string stamp_;  // The start of a line, until its first space.
  bool in_line_ = false;
  std::optional<Time> second_;  // The latest that any line has had.
  bool line_is_in_second_ = false;
  std::size_t bytes_in_second_ = 0;
  std::size_t bytes_to_skip_ = 0;
};

// Keeps line ends, tabs and colours, and escapes whatever else could command a terminal.
std::string tame_for_terminal(std::string_view text);

}  // namespace taskworker::cli
