#include "kube/rfc3339.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kube {
namespace {

namespace chrono = std::chrono;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Whether `text` has the shape of `pattern`, in which 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char c, char wanted) {
    return wanted == '0' ? is_digit(c) : c == wanted || (c == 't' && wanted == 'T');
  });
}

int number(std::string_view digits) {
  int value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

std::optional<chrono::minutes> parse_offset(std::string_view zone) {
  if (zone == "Z" || zone == "z") return chrono::minutes{0};
  if (!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) return std::nullopt;
  const int hours = number(zone.substr(1, 2));
  const int minutes = number(zone.substr(4, 2));
  if (hours > 23 || minutes > 59) return std::nullopt;
  return chrono::minutes{(zone[0] == '-' ? -1 : 1) * (60 * hours + minutes)};
}

std::string date_and_clock(WallTime time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss clock{time - midnight};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

}  // namespace

std::string format_time(WallTime time) { return date_and_clock(time) + 'Z'; }

std::string format_micro_time(WallTime time) {
  const Duration fraction = time - chrono::floor<chrono::seconds>(time);
  return fmt::format("{}.{:03}000Z", date_and_clock(time), fraction.count());
}

std::optional<WallTime> parse_time(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, kShape.size()), kShape)) return std::nullopt;
  const auto field = [text](std::size_t at, std::size_t size = 2) {
    return number(text.substr(at, size));
  };
  const auto date = chrono::year{field(0, 4)} / field(5) / field(8);
  if (!date.ok() || field(11) > 23 || field(14) > 59 || field(17) > 60) return std::nullopt;
  WallTime time = chrono::sys_days{date} + chrono::hours{field(11)} + chrono::minutes{field(14)} +
                  chrono::seconds{field(17)};

  std::string_view rest = text.substr(kShape.size());
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    std::string decimals(rest.begin(), std::ranges::find_if_not(rest, is_digit));
    if (decimals.empty()) return std::nullopt;
    rest.remove_prefix(decimals.size());
    decimals.resize(3, '0');
    time += Duration{number(decimals)};
  }
  const auto offset = parse_offset(rest);
  if (!offset) return std::nullopt;
  return time - *offset;
}

}  // namespace kube
