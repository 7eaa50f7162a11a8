#pragma once

#include <optional>

#include "core/custody.hpp"
#include "core/task.hpp"

namespace taskworker {

// How far this leader has come with a task's next attempt. It lives in memory alone: a successor
// finds the gated pod, if there is one, and withdraws it.
struct Launch {
  std::optional<Assignment> offer;  // A tentative grant that has no pod yet.
  Uid pod;                          // The pod that took over the offer.
  bool confirmed = false;           // We still led after that pod existed.

  bool reserving = false;         // The offer is for a reservation, and no pod will follow.
  Version confirmed_at = 0;       // We still led after the task had this version.
  bool reservation_lost = false;  // The reserved node cannot run the template.

  int sought = 0;  // The attempt whose pod a live read has looked for, as the task was ending.
  bool name_taken = false;  // The API server says that the next attempt's pod exists.

  bool template_checked = false;
  std::optional<std::string> rejection;  // The API server will never take this pod.
};

// All that a decision about one task depends on.
struct Situation {
  const Task& task;
  const Launch& launch;
  // The worker of the unsettled attempt or, failing that, one that waits to be recorded.
  const Custody* current = nullptr;
  const Node* node = nullptr;          // Its node.
  bool workers_remain = false;         // One of its pods or tombstones still needs a request.
  std::optional<Explanation> waiting;  // Why it has no grant, once that is known.
};

enum class TaskStep {
  None,
  Guard,
  CheckTemplate,
  CreatePod,
  FindPod,
  ConfirmLeadership,
  WriteStatus,
  Release,
  Delete,
};

struct Decision {
  TaskStep step = TaskStep::None;
  TaskStatus status;  // For WriteStatus.
};

// The attempt that has not settled, or null.
const Attempt* unsettled_attempt(const TaskStatus& status);

int next_attempt(const TaskStatus& status);

// Whether the task should be offered a grant, its owner's turn and its delays aside.
bool wants_grant(const Situation& situation, Alarm& alarm);

// The next request on a task's behalf.
Decision decide(const Situation& situation, Alarm& alarm);

}  // namespace taskworker
