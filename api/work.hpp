#pragma once

#include <string>

#include "api/json.hpp"
#include "api/settings.hpp"
#include "core/task.hpp"

namespace taskworker::api {

// What a TaskWorker asks for. A bad spec does not throw: it sets `problem`.
Work decode_work(const Json& task, const Settings& settings);

// 128 bits of the SHA-256 of the spec's immutable fields, as compact JSON with sorted keys. A task
// whose stored hash differs is stopped, so this must give the same answer in every version.
std::string spec_hash(const Json& spec);

}  // namespace taskworker::api
