#include "kube/rfc3339.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cstring>
#include <ctime>

namespace kube {
namespace {

namespace chrono = std::chrono;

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
  std::string upper(text);
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  std::tm read{};
  const char* fraction = strptime(upper.c_str(), "%FT%T", &read);
  if (fraction == nullptr) return std::nullopt;
  const std::size_t digits = *fraction == '.' ? std::strspn(fraction + 1, "0123456789") : 0;
  const char* zone = digits > 0 ? fraction + 1 + digits : fraction;
  const char* end = strptime(zone, "%z", &read);
  if (end != upper.c_str() + upper.size()) return std::nullopt;

  // strptime also takes short fields, +0100 and the 30th of February.
  const auto date = chrono::year{1900 + read.tm_year} / (read.tm_mon + 1) / read.tm_mday;
  const bool whole_fields = fraction - upper.c_str() == 19 && (*zone == 'Z' || end - zone == 6);
  if (!whole_fields || !date.ok()) return std::nullopt;
  std::string milliseconds(zone - digits, zone);
  milliseconds.resize(3, '0');
  return chrono::sys_days{date} + chrono::hours{read.tm_hour} + chrono::minutes{read.tm_min} +
         chrono::seconds{read.tm_sec - read.tm_gmtoff} + Duration{std::stoi(milliseconds)};
}

}  // namespace kube
