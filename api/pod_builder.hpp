// A pod is built in two steps, so that placement reads its needs from what will really be created.
#pragma once

#include <string>
#include <string_view>

#include "api/json.hpp"
#include "api/settings.hpp"
#include "core/model/grant.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// An image may say NVIDIA_VISIBLE_DEVICES=all, which shows every GPU to a pod that asks for none.
void mask_gpus(Json& container);

// Adds to a template that passed check_template what every attempt shares: the worker's resources,
// the masks on containers without GPUs, and the toleration for GPU nodes. `task` has the demand and
// the worker's name.
Json prepare_template(Json pod_template, const TaskSpec& task, std::string_view gpu_resource);

// What every pod of a task has: its kind, its namespace and its owner.
Json pod_of(const Task& task);

// The gated pod of one attempt, pinned to its node if it has one. The task must have no problem.
Json build_pod(const Task& task, const Assignment& assignment, const PodOptions& options = {},
               const Settings& settings = {});

// A valid host name, the same for every try at creating this attempt's pod.
std::string pod_name(const Ref& task, int attempt, int member = 0);

}  // namespace taskworker::api
