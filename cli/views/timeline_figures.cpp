#include "cli/views/timeline_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output/terminal.hpp"
#include "core/model/wording.hpp"

namespace taskworker::cli {
namespace {

constexpr std::int64_t kHour = 3600;
constexpr std::int64_t kDay = 24 * kHour;
constexpr std::array<std::int64_t, 18> kRoundSteps{
    1,   2,   5,    10,    15,        30,        60,        120,        300,
    600, 900, 1800, kHour, 2 * kHour, 3 * kHour, 6 * kHour, 12 * kHour, kDay};

double part_of_all(const Timeline& timeline, double gpu_seconds) {
  const auto all = std::ssize(timeline.lanes) * timeline.window.length().count();
  return all > 0 ? gpu_seconds / static_cast<double>(all) : 0;
}

double part_of_all(const Timeline& timeline, double Timeline::Owner::* gpu_seconds) {
  double sum = 0;
  for (const Timeline::Owner& owner : timeline.owners) sum += owner.*gpu_seconds;
  return part_of_all(timeline, sum);
}

struct WaitLengths {
  Seconds median{};
  Seconds longest{};
};

WaitLengths wait_lengths(const Timeline::Owner& owner) {
  std::vector<Period> waits = owner.waits;
  if (waits.empty()) return {};
  std::ranges::sort(waits, {}, &Period::length);
  return {waits[waits.size() / 2].length(), waits.back().length()};
}

}  // namespace

std::string describe_window(const Timeline& timeline) {
  return fmt::format("{} for {}, from {}", counted(std::ssize(timeline.lanes), "GPU"),
                     format_age(timeline.window.length()), format_instant(timeline.window.begin));
}

std::string describe_use(const Timeline& timeline) {
  return fmt::format("GPUs were in use {} of the time, and held {}.",
                     format_percent(part_of_all(timeline, &Timeline::Owner::used_gpu_seconds)),
                     format_percent(part_of_all(timeline, &Timeline::Owner::held_gpu_seconds)));
}

std::vector<Seconds> axis_ticks(const Timeline& timeline, std::size_t most) {
  const Seconds length = timeline.window.length();
  const std::int64_t least = length.count() / static_cast<std::int64_t>(most) + 1;
  const auto round = std::ranges::lower_bound(kRoundSteps, least);
  const Seconds step(round != kRoundSteps.end() ? *round : (least + kDay - 1) / kDay * kDay);
  std::vector<Seconds> ticks;
  for (Seconds tick{}; tick <= length; tick += step) ticks.push_back(tick);
  return ticks;
}

std::array<std::string, kOwnerColumns.size()> owner_cells(const Timeline& timeline,
                                                          const Timeline::Owner& owner) {
  const auto [median, longest] = wait_lengths(owner);
  return {format_percent(part_of_all(timeline, owner.used_gpu_seconds)),
          format_percent(part_of_all(timeline, owner.held_gpu_seconds)),
          std::to_string(owner.preemptions),
          std::to_string(owner.waits.size()),
          format_age(median),
          format_age(longest)};
}

api::Json encode_timeline(const Timeline& timeline) {
  api::Json owners = api::Json::array();
  for (const Timeline::Owner& owner : timeline.owners) {
    const auto [median, longest] = wait_lengths(owner);
    owners.push_back({{"name", owner.name},
                      {"partInUse", part_of_all(timeline, owner.used_gpu_seconds)},
                      {"partHeld", part_of_all(timeline, owner.held_gpu_seconds)},
                      {"preemptions", owner.preemptions},
                      {"waits", owner.waits.size()},
                      {"medianWaitSeconds", median.count()},
                      {"longestWaitSeconds", longest.count()}});
  }
  return {{"from", format_instant(timeline.window.begin)},
          {"until", format_instant(timeline.window.end)},
          {"gpus", timeline.lanes.size()},
          {"partInUse", part_of_all(timeline, &Timeline::Owner::used_gpu_seconds)},
          {"partHeld", part_of_all(timeline, &Timeline::Owner::held_gpu_seconds)},
          {"owners", std::move(owners)}};
}

}  // namespace taskworker::cli
