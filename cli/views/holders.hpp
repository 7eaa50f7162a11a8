// Who holds what, as far as one user can see.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/views/survey.hpp"

namespace taskworker::cli {

// A pod that has not settled, or a reservation.
struct Holder {
  Ref task;
  std::string owner;
  int attempt = 0;
  std::optional<int> member;      // If it is known to be one of several.
  Ref pod;                        // Empty for a reservation.
  Grant grant;                    // Without its GPUs, once the node agent has freed them.
  Phase phase = Phase::Starting;  // Its own: a member can run on while its task is Fenced.
  std::string reason;
  std::optional<Time> since;
  bool orphaned = false;  // No TaskWorker records it any more.
};

std::vector<Holder> holders_of(const Task& task);
Holder holder_of(const Tombstone& tombstone);
Holder holder_of(const Pod& orphan);

// Each pod once, whichever objects record it.
std::vector<Holder> find_holders(const Survey& survey);

// Whether only proof or an attestation can end it. The controller's verdict on an orphaned pod is
// written nowhere, so every such pod counts.
bool in_doubt(const Holder& holder);

// "attempt 2", or "attempt 2, member 1".
std::string name_attempt(int number, std::optional<int> member);

}  // namespace taskworker::cli
