#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/lifecycle/launch.hpp"
#include "core/lifecycle/worker_state.hpp"
#include "core/model/placeholder.hpp"
#include "core/model/refusal.hpp"
#include "core/model/task.hpp"

namespace taskworker {

// How many members' pods live reads have looked for.
struct PodSearch {
  int attempt = 0;
  int members = 0;
};

// The room that a waiting task is owed, since others have been stopped for it.
struct Nomination {
  std::vector<std::string> victims;  // As namespace/name.
  std::vector<std::string> nodes;
  Time at;
};

// One attempt is to be stopped for another task. It is not on record yet.
struct PreemptionOrder {
  int attempt = 0;
  Preemption preemption;
};

// One task as a leader keeps it: its newest snapshot, and what is known of it in memory alone.
struct TaskState {
  Task task;
  Launch launch;
  PodSearch sought;
  bool name_taken = false;        // The API server says that a pod of the next attempt exists.
  bool reservation_lost = false;  // The reserved node cannot run the template.
  bool template_checked = false;
  Rare<Refusals> refusals;
  std::optional<Seconds> dry_run_took;             // If one was answered since the last refusal.
  std::shared_ptr<const SchedulingSpec> admitted;  // If admission is known to change its pod.
  Rare<std::string> problem;                       // That only other objects could show.
  std::unique_ptr<PlaceholderState> placeholder;   // Few tasks ever have one.
  std::unique_ptr<Nomination> nomination;          // Likewise.
  std::unique_ptr<PreemptionOrder> order;

  [[nodiscard]] const SchedulingSpec& needs() const {
    return admitted ? *admitted : task.spec->needs;
  }

  // When an offer that is made now is taken back, should it still have no pod.
  [[nodiscard]] Time offer_due(Time now) const;

  void adopt(std::span<const WorkerState* const> current, Time now);
  void note_refusal(const Refusal& refusal, Time now);
  void note_search(PodSearch done);  // One more member has been looked for.
};

// The unsettled workers of the task's latest attempt, or else the pods of one that it has yet to
// record. In the order of their members.
std::vector<const WorkerState*> current_workers(const Task& task,
                                                std::span<const WorkerState* const> all);

}  // namespace taskworker
