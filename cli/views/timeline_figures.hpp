// The words and figures of a timeline, which its drawings share.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "api/json.hpp"
#include "cli/views/timeline.hpp"

namespace taskworker::cli {

// "2 GPUs for 6m, from 2024-05-06T07:08:09Z".
std::string describe_window(const Timeline& timeline);

// "GPUs were in use 33% of the time, and held 100%."
std::string describe_use(const Timeline& timeline);

// Round times after the window's start, from 0, and at most `most` of them.
std::vector<Seconds> axis_ticks(const Timeline& timeline, std::size_t most);

inline constexpr std::array kOwnerColumns{"IN USE", "HELD",        "PREEMPTED",
                                          "WAITS",  "MEDIAN WAIT", "LONGEST WAIT"};
std::array<std::string, kOwnerColumns.size()> owner_cells(const Timeline& timeline,
                                                          const Timeline::Owner& owner);

api::Json encode_timeline(const Timeline& timeline);

}  // namespace taskworker::cli
