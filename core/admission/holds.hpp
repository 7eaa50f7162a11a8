#pragma once

#include <functional>
#include <map>

#include "core/capacity/fleet.hpp"
#include "core/lifecycle/task_state.hpp"
#include "core/model/signal.hpp"

namespace taskworker {

// The only part that changes the ledger. It derives each hold from a task's or a worker's state.
class Holds {
 public:
  using Clock = std::function<RecentUse::Moment()>;

  Holds(Fleet& fleet, Clock clock) : fleet_(fleet), clock_(std::move(clock)) {}

  // A task's own holds are for its offers or its reservation. `state` is null once it is gone.
  void update(const Uid& task, const TaskState* state);
  // `task` is its TaskWorker, or null.
  void update(const WorkerState& state, const Task* task);

  // A new leader calls it for each task: past use is read from the attempts on record.
  void recall_use_of(const Task& task);

  [[nodiscard]] const Fleet& fleet() const { return fleet_; }
  [[nodiscard]] const RecentUse& recent_use() const { return recent_use_; }
  [[nodiscard]] RecentUse::Moment now() const { return clock_(); }

  Signal<const Hold&> changed;        // It has come, changed or gone.
  Signal<const Hold&> fence_changed;  // And a fence has begun or ended with it.

 private:
  void set(const Uid& holder, std::optional<Hold> hold);

  Fleet& fleet_;
  Clock clock_;
  RecentUse recent_use_;
};

}  // namespace taskworker
