#pragma once

#include <optional>
#include <string>

#include "cli/cluster/watch.hpp"
#include "core/model/task.hpp"

namespace taskworker::cli {

// A collection of the one object with this name, which must be a valid one.
kube::Collection only(kube::Path collection, const std::string& name);

// One TaskWorker as it changes. A later one of the same name is not mistaken for it.
class TaskWatch {
 public:
  // Waits for its first state, and throws if there is no such task.
  TaskWatch(Session& session, const std::string& ns, const std::string& name);

  // For a task that is known already, and may be gone before the watch begins.
  TaskWatch(Session& session, const Json& object);

  // Its last state, which outlasts its deletion.
  [[nodiscard]] const Task& task() const { return *task_; }
  [[nodiscard]] std::optional<kube::Error> outage() const { return watch_.outage(); }
  [[nodiscard]] bool gone() const { return watch_.empty(); }
  void throw_if_refused() const { watch_.throw_if_refused(); }

  // Whether it is final. Throws if that can no longer be learnt: it is gone, or so is our access.
  [[nodiscard]] bool finished() const;

 private:
  Source<Uid> source_for(const std::string& ns, const std::string& name);
  std::optional<Uid> observe(const Json& object);

  std::optional<Task> task_;
  Watch<Uid> watch_;
};

}  // namespace taskworker::cli
