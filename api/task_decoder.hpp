#pragma once

#include <map>
#include <memory>

#include "api/json.hpp"
#include "api/spec.hpp"
#include "core/model/task.hpp"

namespace taskworker::api {

// Decodes TaskWorkers. A spec costs far more to resolve than the rest and seldom changes, so its
// TaskSpec is shared for as long as some snapshot of that generation lives. So is its UID's text.
class TaskDecoder {
 public:
  explicit TaskDecoder(Settings settings) : settings_(std::move(settings)) {}

  Task operator()(const Json& object);

 private:
  struct Known {
    std::int64_t generation = 0;
    bool by_other_flags = false;  // Another leader saw it first.
    std::weak_ptr<const TaskSpec> spec;
  };

  Settings settings_;
  std::map<Uid, Known> known_;
  std::size_t sweep_at_ = 0;
};

}  // namespace taskworker::api
