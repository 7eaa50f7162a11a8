// Who holds what, as far as one user can see.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/pod.hpp"
#include "core/task.hpp"

namespace taskworker::cli {

// The three kinds of object that can keep a hold. A kind that the user may not read is empty.
struct Survey {
  std::vector<Task> tasks;
  std::vector<Pod> pods;  // With our finalizer.
  std::vector<Tombstone> tombstones;
};

// An attempt that has not settled, or a reservation.
struct Holder {
  Ref task;
  std::string owner;
  int attempt = 0;
  Ref pod;  // Empty for a reservation.
  Grant grant;
  Phase phase = Phase::Starting;
  std::string reason;
  std::optional<Time> since;
  bool orphaned = false;  // No TaskWorker records it any more.
};

std::optional<Holder> holder_of(const Task& task);
Holder holder_of(const Tombstone& tombstone);
Holder holder_of(const Pod& orphan);

// Each attempt once, whichever objects record it.
std::vector<Holder> find_holders(const Survey& survey);

// Whether only proof or an attestation can end it. The controller's verdict on an orphaned pod is
// written nowhere, so every such pod counts.
bool in_doubt(const Holder& holder);

}  // namespace taskworker::cli
