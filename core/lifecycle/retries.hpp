// When and where a task tries again.
#pragma once

#include "core/model/task.hpp"

namespace taskworker {

// Its number, from 1.
int next_attempt(const TaskStatus& status);

// When the next attempt may begin. Delays grow, so that pod creations stay bounded.
Time next_attempt_at(const TaskStatus& status);

// Keeps the task off the nodes that kube-scheduler has lately refused for it.
void avoid_refused_nodes(const TaskStatus& status, SchedulingSpec& needs, RequeueAt& requeue);

// Forgets the oldest withdrawn attempts, which no retry limit bounds.
void prune_attempts(TaskStatus& status);

// When its present or latest wait for a grant began.
Time queued_since(const Task& task, const TaskStatus& status);

}  // namespace taskworker
