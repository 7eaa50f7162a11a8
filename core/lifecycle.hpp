#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/custody.hpp"
#include "core/task.hpp"

namespace taskworker {

// How far this leader has come with a task's next attempt. It lives in memory alone: a successor
// finds the gated pods, if there are any, and withdraws them.
struct Launch {
  // Tentative grants, one for each member, until their pods take them over.
  std::vector<Assignment> offers;
  std::set<Uid> pods;      // Those pods.
  bool confirmed = false;  // We still led after all of them existed.

  bool reserving = false;         // The offer is for a reservation, and gets no pod.
  Version confirmed_at = 0;       // We still led after the task had this version.
  bool reservation_lost = false;  // The reserved node cannot run the template.

  // How many members' pods live reads have looked for.
  struct Search {
    int attempt = 0;
    int members = 0;

    bool operator==(const Search&) const = default;
  };
  Search sought;
  bool name_taken = false;  // The API server says that a pod of the next attempt exists.

  bool template_checked = false;
  bool dry_run_due = false;              // It gets no offer until one has been answered.
  std::optional<std::string> rejection;  // The API server will never take this pod.
};

struct Member {
  const Custody* custody = nullptr;
  const Node* node = nullptr;
};

// All that a decision about one task depends on.
struct Situation {
  const Task& task;
  const Launch& launch;
  // The unsettled workers of its latest attempt, or else the pods of one that it has yet to
  // record. In the order of their members.
  std::vector<Member> current;
  bool workers_remain = false;         // One of its pods or tombstones still needs a request.
  std::optional<Explanation> waiting;  // Why it has no grant, once that is known.
  bool state_to_discard = false;       // It may have left state, and its claim does not say so yet.
  Seconds max_reservation = Policy{}.max_reservation;
};

enum class TaskStep {
  None,
  Guard,
  CheckTemplate,
  CreatePod,
  FindPod,
  ConfirmLeadership,
  WriteStatus,
  DiscardState,
  Release,
  Delete,
};

struct Decision {
  TaskStep step = TaskStep::None;
  TaskStatus status;      // For WriteStatus.
  Launch::Search sought;  // For FindPod, which looks for the next member.
};

bool has_unsettled_attempt(const TaskStatus& status);

// Why the task cannot start under this controller's flags, as it was meant when first seen.
std::optional<Explanation> missing_configuration(const Task& task);

// Whether the task should be offered a grant, its owner's turn and its delays aside.
bool wants_grant(const Situation& situation, Alarm& alarm);

// The next request on a task's behalf.
Decision decide(const Situation& situation, Alarm& alarm);

}  // namespace taskworker
