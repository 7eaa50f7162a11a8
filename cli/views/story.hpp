#pragma once

#include <string>
#include <vector>

#include "core/model/task.hpp"

namespace taskworker::cli {

struct Moment {
  Time at;
  std::string what;
};

// A task's story, oldest first, from its status alone. Events expire, and short phases may never
// be written, but the attempts are always there.
std::vector<Moment> story_of(const Task& task);

}  // namespace taskworker::cli
