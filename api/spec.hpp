#pragma once

#include <optional>
#include <string>

#include "api/json.hpp"
#include "api/settings.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// The flags that a task's meaning depends on, as they were when a controller first saw it.
struct FirstSeen {
  std::string site;
  std::string gpu_resource;

  bool operator==(const FirstSeen&) const = default;
};

// Nullopt if the task does not have them on record.
std::optional<FirstSeen> first_seen(const Json& task);

// What a TaskWorker asks for. A bad spec does not throw: it sets `problem`.
TaskSpec decode_spec(const Json& task, const Settings& settings);

// 128 bits of the SHA-256 of the spec's immutable fields, as compact JSON with sorted keys. A task
// whose stored hash differs is stopped, so this must give the same answer in every version. It
// therefore covers a fixed list of fields: the API server adds a new default to stored tasks too.
std::string spec_hash(const Json& spec);

}  // namespace taskworker::api
