#pragma once

#include "api/json.hpp"
#include "api/settings.hpp"
#include "core/model/placeholder.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// The task's pod with nothing to run. The rest is left alone, so that admission and kube-scheduler
// treat the two alike. The task must have a template and no problem.
Json build_placeholder(const Task& task, const PlaceholderOptions& options,
                       const Settings& settings);

Placeholder decode_placeholder(const Json& object);

}  // namespace taskworker::api
