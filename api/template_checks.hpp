#pragma once

#include <string_view>

#include "api/field.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// Throws InvalidInput for a pod template that would escape its grant or its settlement, or that
// says something we would have to override. What only Kubernetes can judge, such as a misspelt
// field, is left to the API server. `spec` has the demand and the worker's name.
void check_template(const Field& pod_template, const TaskSpec& spec, std::string_view gpu_resource);

// The same for a worker that has no runner around it.
void check_no_killing_probe(const Field& worker);

}  // namespace taskworker::api
