// How taskworker-run gets into a pod, and what comes back from it.
#pragma once

#include <string>

#include "api/field.hpp"
#include "api/settings.hpp"
#include "core/model/staging.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// Throws InvalidInput if the runner cannot be put around this template's worker.
void check_stageable(const Field& staging, const Field& spec, const Field& worker);

// Adds the volumes, and the init container that copies the runner in, to a prepared pod spec.
void add_runner(Json& spec, Json& worker, const std::string& claim, const Settings& settings);

// Takes that init container out again: a permit brings the runner with it.
void remove_runner(Json& spec, Json& worker);

// An init container that runs taskworker-run with these arguments, and passes any policy that the
// worker does.
Json runner_container(const char* name, const std::vector<std::string>& arguments, const Json& spec,
                      const Json& worker, const Settings& settings);

// Makes the worker's command the argument of the runner.
void wrap_command(Json& worker, const Assignment& assignment, const PodOptions& options);

// From a termination message, which can hold anything.
RunnerReport parse_report(const std::string& message);

Json encode_result(const StagedResult& result);
std::optional<StagedResult> as_result(const Json& object);  // Empty unless it is well formed.

}  // namespace taskworker::api
