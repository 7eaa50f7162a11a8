#pragma once

#include "core/task.hpp"

namespace taskworker {

// Orders tasks as they were created, oldest first.
struct Seniority {
  Time created_at;
  Version sequence = 0;
  Uid task;

  static Seniority of(const Task& task) { return {task.created_at, task.sequence, task.ref.uid}; }
  auto operator<=>(const Seniority&) const = default;
};

}  // namespace taskworker
