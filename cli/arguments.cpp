#include "cli/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "api/dns_name.hpp"
#include "api/text.hpp"
#include "core/model/wording.hpp"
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

std::string_view without_task_prefix(std::string_view operand) {
  for (const std::string_view prefix : kTaskPrefixes) {
    if (operand.starts_with(prefix)) return operand.substr(prefix.size());
  }
  if (operand.find('/') == std::string_view::npos) return operand;
  throw UsageError(fmt::format("{} is not a TaskWorker; write NAME or tw/NAME, with -n NAMESPACE",
                               rv1::quote(operand)));
}

}  // namespace

std::span<const std::string> Arguments::all(std::string_view flag) const {
  const auto found = flags.find(flag);
  if (found == flags.end()) return {};
  return found->second;
}

bool Arguments::given(std::string_view flag) const { return !all(flag).empty(); }

bool Arguments::enabled(std::string_view flag) const {
  return given(flag) && text(flag) != "false";
}

std::string Arguments::text(std::string_view flag) const {
  return given(flag) ? all(flag).back() : "";
}

std::optional<std::int64_t> Arguments::integer(std::string_view flag, std::int64_t least,
                                               std::int64_t most) const {
  if (!given(flag)) return std::nullopt;
  const auto number = whole_number(text(flag));
  if (number && *number >= least && *number <= most) return number;
  throw UsageError(fmt::format("--{} must be a whole number from {} to {}, not {}", flag, least,
                               most, rv1::quote(text(flag))));
}

std::optional<milliseconds> Arguments::duration(std::string_view flag) const {
  if (!given(flag)) return std::nullopt;
  if (const auto length = parse_duration(text(flag))) return length;
  throw UsageError(
      fmt::format("--{} must be a duration such as 30s, 5m or 1h30m, up to ten years, not {}", flag,
                  rv1::quote(text(flag))));
}

std::vector<std::string> Arguments::task_names() const {
  std::vector<std::string> names;
  for (const std::string& operand : operands) {
    std::string name = checked_name(without_task_prefix(operand), "a TaskWorker's name");
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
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

}  // namespace taskworker::cli
