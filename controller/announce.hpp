#pragma once

#include <string>

#include "controller/cluster.hpp"

namespace taskworker {

// The part of a status whose change is news.
struct Headline {
  Phase phase = Phase::Queued;
  std::string reason;

  static Headline of(const TaskStatus& status) { return {status.phase, status.why.reason}; }
  bool operator==(const Headline&) const = default;
};

// Logs a status that has just been written, and records an Event if a person would want one.
void announce(Cluster& cluster, const Headline& before, const Task& task);

}  // namespace taskworker
