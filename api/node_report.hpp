#pragma once

#include <optional>

#include "api/json.hpp"
#include "core/model/node_report.hpp"

namespace taskworker::api {

// Under the key "use", in an attempt and in a worker's report alike.
void put_use(Json& object, const std::optional<GpuUse>& use);
std::optional<GpuUse> as_use(const Json& object);

Json encode_worker_report(const WorkerReport& report);
WorkerReport decode_worker_report(const Json& object);

// Every key is there, so that it also serves as a merge patch.
Json encode_node_report(const NodeReport& report);
// That of an agent with another protocol reads as one that is off, and has nothing to say.
NodeReport decode_node_report(const Json& object);

}  // namespace taskworker::api
