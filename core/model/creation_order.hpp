#pragma once

#include "core/model/task.hpp"

namespace taskworker {

// Orders tasks as they were created, oldest first.
struct CreationOrder {
  Time created_at;
  Version sequence = 0;
  Uid task;

  static CreationOrder of(const Task& task) {
    return {task.created_at, task.sequence, task.ref.uid};
  }
  auto operator<=>(const CreationOrder&) const = default;
};

}  // namespace taskworker
