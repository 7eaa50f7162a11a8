#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "api/dns_name.hpp"
#include "api/text.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

using std::chrono::milliseconds;

constexpr double kLongestDurationMs = 315'360'000e3;  // Ten years, as for a task's timeouts.

constexpr std::array<std::pair<std::string_view, double>, 5> kDurationUnits{
    {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};

constexpr std::array<std::string_view, 5> kTaskPrefixes{"tw/", "taskworker/", "taskworkers/",
                                                        "taskworker.taskworker.dev/",
                                                        "taskworkers.taskworker.dev/"};

// Go's form, as kubectl takes it: "90s", "1h30m", "1.5h" or "0". Days are allowed too.
std::optional<milliseconds> parse_duration(std::string_view text) {
  if (text == "0") return milliseconds::zero();
  double total = 0;
  do {
    double amount = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), amount, std::chars_format::fixed);
    if (error != std::errc() || !(amount >= 0)) return std::nullopt;
    text.remove_prefix(end - text.data());
    const auto unit = std::ranges::find_if(
        kDurationUnits, [&](const auto& each) { return text.starts_with(each.first); });
    if (unit == kDurationUnits.end()) return std::nullopt;
    text.remove_prefix(unit->first.size());
    total += amount * unit->second;
  } while (!text.empty());
  if (total > kLongestDurationMs) return std::nullopt;
  return milliseconds(std::llround(std::ceil(total)));
}

}  // namespace

milliseconds checked_duration(std::string_view text, std::string_view what) {
  if (const auto length = parse_duration(text)) return *length;
  throw UsageError(
      fmt::format("{} must be a duration such as 30s, 5m or 1h30m, up to ten years, not {}", what,
                  rv1::quote(text)));
}

std::string checked_name(std::string_view name, std::string_view what) {
  if (api::is_dns_subdomain(name)) return std::string(name);
  throw UsageError(fmt::format(
      "{} must be up to {} lower-case letters and digits, with - or . between them, not {}", what,
      api::kMaxName, rv1::quote(name)));
}

std::string checked_namespace(std::string_view name, std::string_view what) {
  if (api::is_dns_label(name)) return std::string(name);
  throw UsageError(
      fmt::format("{} must be up to {} lower-case letters and digits, with - between them, not {}",
                  what, api::kMaxDnsLabel, rv1::quote(name)));
}

std::string checked_utf8(std::string_view text, std::string_view what) {
  if (api::clip(text, text.size()) == text) return std::string(text);
  throw UsageError(fmt::format("{} must be UTF-8, and {} is not", what, rv1::quote(text)));
}

std::string checked_task_name(std::string_view operand) {
  const auto prefix = std::ranges::find_if(
      kTaskPrefixes, [&](std::string_view each) { return operand.starts_with(each); });
  if (prefix != kTaskPrefixes.end()) {
    operand.remove_prefix(prefix->size());
  } else if (operand.find('/') != std::string_view::npos) {
    throw UsageError(fmt::format("{} is not a TaskWorker; write NAME or tw/NAME, with -n NAMESPACE",
                                 rv1::quote(operand)));
  }
  return checked_name(operand, "a TaskWorker's name");
}

}  // namespace taskworker::cli
