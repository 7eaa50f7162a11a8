// Which of a template's containers is the worker.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "api/json.hpp"

namespace taskworker::api {

// From a TaskWorker's spec: its workerContainer, or the first that asks for GPUs, or the first.
std::string worker_name(const Json& spec, std::string_view gpu_resource);

// Its place in a pod spec's `containers`, or their number if none has that name.
std::size_t index_of_container(const Json& pod_spec, const std::string& name);
Json& container_named(Json& pod_spec, const std::string& name);  // It must be there.

}  // namespace taskworker::api
