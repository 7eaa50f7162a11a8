#pragma once

#include <vector>

#include "cli/files/value.hpp"

namespace taskworker::cli {

// What the API server would refuse in a TaskWorker, by the CRD that this program was built with:
// unknown keys, types, ranges and patterns. It leaves the resource specs to core/.
std::vector<FileError> check_against_schema(const Value& task);

}  // namespace taskworker::cli
