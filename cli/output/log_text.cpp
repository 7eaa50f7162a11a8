#include "cli/output/log_text.hpp"

#include <algorithm>
#include <utility>

#include "api/text.hpp"
#include "kube/rfc3339.hpp"

namespace taskworker::cli {
namespace {

constexpr std::size_t kLongestStamp = 40;

// The length of the colour sequence that `text` starts with, or 0.
std::size_t colour_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string_view::npos && text[end] == 'm' ? end + 1 : 0;
}

}  // namespace

std::string LogCursor::take(std::string_view piece) {
  std::string text;
  while (!piece.empty()) {
    if (!in_line_) {
      stamp_ += piece.front();
      piece.remove_prefix(1);
      if (stamp_.ends_with(' ') || stamp_.ends_with('\n') || stamp_.size() > kLongestStamp) {
        begin_line(text);
      }
      continue;
    }
    std::string_view part = piece.substr(0, std::min(piece.find('\n'), piece.size() - 1) + 1);
    piece.remove_prefix(part.size());
    in_line_ = !part.ends_with('\n');
    if (line_is_in_second_) {
      const std::size_t seen = std::min(bytes_to_skip_, part.size());
      part.remove_prefix(seen);
      bytes_to_skip_ -= seen;
      bytes_in_second_ += part.size();
    }
    text += part;
  }
  return text;
}

void LogCursor::begin_line(std::string& text) {
  const std::string stamp = std::exchange(stamp_, {});
  const auto time = kube::parse_time(std::string_view(stamp).substr(0, stamp.size() - 1));
  in_line_ = !stamp.ends_with('\n');
  line_is_in_second_ = false;
  if (!time) {
    text += stamp;  // The kubelet's own complaints have no timestamp.
    return;
  }
  const Time second = std::chrono::floor<Seconds>(*time);
  if (second > second_) {
    second_ = second;
    bytes_in_second_ = bytes_to_skip_ = 0;
  }
  // Standard output and standard error are stamped apart, so a line can be older than the last.
  line_is_in_second_ = second == second_;
}

std::optional<Time> LogCursor::rewind() {
  stamp_.clear();
  in_line_ = false;
  bytes_to_skip_ = bytes_in_second_;
  return second_;
}

std::string tame_for_terminal(std::string_view text) {
  std::string tamed;
  while (!text.empty()) {
    const std::size_t plain = std::min(text.find_first_of("\n\r\t\x1b"), text.size());
    tamed += api::escape_controls(text.substr(0, plain));
    text.remove_prefix(plain);
    if (text.empty()) break;
    const std::size_t kept = text.starts_with('\x1b') ? colour_length(text) : 1;
    tamed += kept > 0 ? std::string(text.substr(0, kept)) : api::escape_controls(text.substr(0, 1));
    text.remove_prefix(std::max<std::size_t>(kept, 1));
  }
  return tamed;
}

}  // namespace taskworker::cli
