#pragma once

#include <optional>
#include <vector>

#include "core/lifecycle/task_state.hpp"
#include "core/model/task.hpp"

namespace taskworker {

struct Member {
  const WorkerState* state = nullptr;
  const Node* node = nullptr;
};

// All that a decision about one task depends on.
struct TaskView {
  const TaskState& state;
  std::vector<Member> current;    // As from `current_workers`.
  bool workers_remain = false;    // One of its pods or tombstones still needs a request.
  std::optional<Wait> waiting;    // Why it has no grant, once that is known.
  bool dry_run_due = false;       // It gets no offer until one has been answered.
  bool state_to_discard = false;  // It may have left state, and its claim does not say so yet.
  Seconds max_reservation = Policy{}.max_reservation;
};

enum class TaskStep {
  None,
  AddFinalizer,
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
  TaskStatus status;  // For WriteStatus.
  PodSearch sought;   // For FindPod, which looks for the next member.
};

bool has_unsettled_attempt(const TaskStatus& status);

// Why the task cannot start under this controller's flags, as it was meant when first seen.
std::optional<Explanation> missing_configuration(const Task& task);

// Whether the task should be offered a grant, its owner's turn and its delays aside.
bool wants_grant(const TaskView& view, RequeueAt& requeue);

// The next request on a task's behalf.
Decision decide(const TaskView& view, RequeueAt& requeue);

}  // namespace taskworker
