#include "cli/output/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <stdexcept>

#include "api/text.hpp"
#include "cli/arguments.hpp"
#include "kube/rfc3339.hpp"

namespace taskworker::cli {
namespace {

constexpr std::size_t kUsualRows = 24;
constexpr std::size_t kUsualColumns = 80;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

winsize window_size() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size : winsize{};
}

std::string_view graphic_rendition(Style style) {
  switch (style) {
    case Style::Bold: return "1";
    case Style::Faint: return "2";
    case Style::Good: return "32";
    case Style::Busy: return "36";
    case Style::Waiting: return "33";
    case Style::Bad: return "1;31";
    case Style::Blue: return "94";
    case Style::Magenta: return "35";
    case Style::Plain: break;
  }
  return "";
}

}  // namespace

Style style_of(Phase phase) {
  if (phase == Phase::Succeeded) return Style::Good;
  if (phase == Phase::Fenced || phase == Phase::Failed) return Style::Bad;
  if (phase == Phase::Queued || phase == Phase::Cancelled) return Style::Waiting;
  return Style::Busy;
}

Palette Palette::for_output() {
  return Palette(output_can_redraw() && variable("NO_COLOR").empty());
}

std::string Palette::paint(std::string_view text, Style style) const {
  std::string escaped = api::escape_controls(text);
  if (!colour_ || style == Style::Plain || text.empty()) return escaped;
  return fmt::format("\x1b[{}m{}\x1b[0m", graphic_rendition(style), escaped);
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) == 1; }

bool output_can_redraw() { return output_is_terminal() && variable("TERM") != "dumb"; }

std::size_t terminal_rows() { return window_size().ws_row > 0 ? window_size().ws_row : kUsualRows; }

std::size_t terminal_columns() {
  return window_size().ws_col > 0 ? window_size().ws_col : kUsualColumns;
}

void note(std::string_view text) { std::cerr << api::escape_controls(text) + '\n'; }

void complain(std::string_view text) { note(fmt::format("{}: {}", kProgram, text)); }

void flush_output() {
  if (!std::cout.flush()) throw std::runtime_error("could not write to standard output");
}

std::string format_age(Seconds age) {
  const auto pair = [](auto large, char large_unit, auto small, char small_unit) {
    return large >= 10 || small == 0
               ? fmt::format("{}{}", large, large_unit)
               : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  // The cluster's clock may be ahead of ours.
  const std::int64_t seconds = std::max<std::int64_t>(age.count(), 0);
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (seconds < 120) return fmt::format("{}s", seconds);
  if (minutes < 180) return pair(minutes, 'm', seconds % 60, 's');
  if (hours < 48) return pair(hours, 'h', minutes % 60, 'm');
  return pair(hours / 24, 'd', hours % 24, 'h');
}

std::string format_percent(double part) { return fmt::format("{:.0f}%", 100 * part); }

std::string format_instant(Time time) { return kube::format_time(time); }

}  // namespace taskworker::cli
