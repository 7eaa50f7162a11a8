#pragma once

#include <optional>

#include "core/gang.hpp"
#include "core/task.hpp"
#include "core/worker.hpp"

namespace taskworker {

// Whether the worker exited with 0, and not in answer to a stop that we ordered.
bool completed(const Attempt& attempt);
bool completed(Gang gang, const Work& work);  // Every member did.

// Whether a settled attempt costs no retry: it provably never ran, through no fault of the task.
bool withdrawn(Gang gang);

// How many settled attempts count against `spec.retries`.
int failures(const TaskStatus& status);

Explanation explain_failure(const Attempt& attempt, const Worker& worker);

// When the next attempt may begin. Delays grow, so that pod creations stay bounded.
Time next_attempt_at(const TaskStatus& status);

// Keeps the task off the nodes that kube-scheduler has lately refused for it.
void avoid_refused_nodes(const TaskStatus& status, Needs& needs, Alarm& alarm);

// Forgets the oldest withdrawn attempts, which no retry limit bounds.
void prune_attempts(TaskStatus& status);

// When its present or latest wait for a grant began.
Time queued_since(const Task& task, const TaskStatus& status);

}  // namespace taskworker
