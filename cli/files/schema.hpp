#pragma once

#include <vector>

#include "kube/documents/documents.hpp"

namespace taskworker::cli {

using kube::FileError;
using kube::Value;

// What the API server would refuse, by the CRDs that this program was built with: unknown keys,
// types, ranges and patterns. A task's resource specs are left to core/.
std::vector<FileError> check_against_task_schema(const Value& task);
std::vector<FileError> check_against_share_schema(const Value& share);

}  // namespace taskworker::cli
