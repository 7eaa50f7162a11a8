// Who held which GPU when, and who waited. It is worked out from the tasks' attempts.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/views/survey.hpp"

namespace taskworker::cli {

struct Period {
  Time begin;
  Time end;

  [[nodiscard]] Seconds length() const { return end - begin; }
  [[nodiscard]] Period within(Period other) const;  // Of no length if they do not meet.
  bool operator==(const Period&) const = default;
};

struct Timeline {
  // One attempt's or reservation's time on one GPU.
  struct Hold {
    std::size_t owner = 0;  // An index into `owners`.
    std::string task;
    Period held;
    Period running;  // This and `fenced` are parts of `held`.
    std::optional<Period> fenced;
    std::optional<int> utilisation_percent;
    bool preempted = false;  // That is how it ended.

    // What part of its running time counts as use: all of it, unless that was measured.
    [[nodiscard]] double busy() const { return utilisation_percent.value_or(100) / 100.0; }
  };

  struct Lane {
    std::string node;
    std::optional<rv1::Id> gpu;  // Unknown under passthrough.
    std::vector<Hold> holds;
  };

  // A task with no owner stands for itself.
  struct Owner {
    std::string name;
    double held_gpu_seconds = 0;
    double used_gpu_seconds = 0;
    int preemptions = 0;
    std::vector<Period> waits;  // Each in full, though it may have begun before the window.
  };

  Period window;
  std::vector<Lane> lanes;
  std::vector<Owner> owners;  // By name, so that two pictures give each the same colour.
};

// The window is the last `since`, or else all the time in which the tasks held or awaited GPUs.
Timeline timeline_of(const Survey& survey, std::optional<Seconds> since = {});

// With at most `most` owners, the last of which may stand for all who held the least.
Timeline with_fewer_owners(Timeline timeline, std::size_t most);

}  // namespace taskworker::cli
