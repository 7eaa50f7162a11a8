#pragma once

#include <optional>

#include "core/lifecycle/gang.hpp"
#include "core/model/task.hpp"
#include "core/settlement/worker.hpp"

namespace taskworker {

bool stopped_by(const Attempt& attempt, Reason reason);
bool any_stopped_by(Gang gang, Reason reason);

// Whether the worker exited with 0 before anything told it to stop. Within one second, it did not.
bool completed(const Attempt& attempt);
bool completed(Gang gang, const TaskSpec& spec);  // Every member did.

// Whether a task that did not succeed may all the same have committed its owner's state.
bool may_have_left_state(const Task& task);

// Whether a settled attempt costs no retry: it provably never ran, through no fault of the task.
bool withdrawn(Gang gang);

// Nor does one that was stopped for another task.
bool preempted(Gang gang);

// How many settled attempts count against `spec.retries`.
int failures(const TaskStatus& status);

Explanation explain_failure(const Attempt& attempt, const Worker& worker);

}  // namespace taskworker
