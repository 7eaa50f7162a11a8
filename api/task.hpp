#pragma once

#include "api/json.hpp"
#include "api/settings.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// A bad spec does not throw: it sets `spec->problem`, and all else is still there.
Task decode_task(const Json& object, const Settings& settings);
// For a caller that knows what `decode_work` would make of it.
Task decode_task_with(const Json& object, std::shared_ptr<const TaskSpec> resolved);

// The writes below are conditional on the task's UID and version.

// For a PUT to /status, which needs no spec.
Json status_update(const Task& task, const TaskStatus& status);

// Merge patches that add our finalizer, the sequence and the flags that the task was first seen
// with, and that remove the finalizer.
Json add_finalizer_patch(const Task& task, const Settings& settings);
Json release_patch(const Task& task);

}  // namespace taskworker::api
