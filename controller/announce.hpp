#pragma once

#include <string>
#include <vector>

#include "controller/cluster.hpp"
#include "controller/meter.hpp"

namespace taskworker {

// The part of a status whose change is news.
struct Headline {
  Phase phase = Phase::Queued;
  std::string reason;
  int attempt = 0;             // The latest.
  std::vector<Uid> unsettled;  // Its pods.

  static Headline of(const TaskStatus& status);
};

// Logs a status that has just been written, and records an Event if a person would want one.
void announce(Cluster& cluster, const Headline& before, const Task& task);

// Tells the meter what that status has achieved.
void measure(Meter& meter, const Headline& before, const Task& task);

}  // namespace taskworker
