// When and where a task tries again.
#pragma once

#include <set>
#include <string>

#include "core/model/task.hpp"

namespace taskworker {

// Its number, from 1.
int next_attempt(const TaskStatus& status);

// When the next attempt may begin. Delays grow, so that pod creations stay bounded.
Time next_attempt_at(const TaskStatus& status);

// The latest attempt, if kube-scheduler refused its only pod. Otherwise null.
const Attempt* refused_by_scheduler(const Task& task);

// Keeps the task off the nodes that have lately been refused for it, by their kubelet or by
// kube-scheduler. Where a placeholder asks the latter again, only `misleading` nodes count for it.
void avoid_refused_nodes(const TaskStatus& status, const std::set<std::string>* misleading,
                         SchedulingSpec& needs, RequeueAt& requeue);

// The fault may be the node's, so a retry goes elsewhere if there is room.
void prefer_other_nodes(const TaskStatus& status, SchedulingSpec& needs);

// Forgets the oldest withdrawn and preempted attempts, which no retry limit bounds.
void prune_attempts(TaskStatus& status);

// When its present or latest wait for a grant began.
Time queued_since(const Task& task, const TaskStatus& status);

}  // namespace taskworker
