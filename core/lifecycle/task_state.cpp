#include "core/lifecycle/task_state.hpp"

#include <algorithm>
#include <map>

#include "core/lifecycle/gang.hpp"

namespace taskworker {

// A webhook that is slow but does answer gets its time.
Time TaskState::offer_due(Time now) const {
  constexpr Seconds kOfferPatience{6};
  return now + kOfferPatience + 2 * dry_run_took.value_or(Seconds(0));
}

void TaskState::adopt(std::span<const WorkerState* const> current, Time now) {
  for (const WorkerState* member : current) {
    const Worker& worker = member->worker;
    if (launch.adopt(worker.ref.uid, worker.assignment, offer_due(now)) &&
        launch.offers().empty()) {
      refusals.reset();
    }
    name_taken = false;
  }
}

void TaskState::note_refusal(const Refusal& refusal, Time now) {
  refusals = Refusals::after(refusals, refusal, now);
  dry_run_took.reset();
  name_taken = refusal.kind == RefusalKind::NameTaken;
}

void TaskState::note_search(PodSearch done) {
  sought = {done.attempt, done.members + 1};
  // A search that the task's end did not prompt is too early to count for it.
  if (sought.members == task.spec->needs.nodes && std::exchange(name_taken, false)) sought = {};
}

std::vector<const WorkerState*> current_workers(const Task& task,
                                                std::span<const WorkerState* const> all) {
  const Gang last = latest_gang(task.status);
  const auto is_current = [&](const WorkerState& state) {
    if (settled(last)) return state.desired == DesiredState::Pending;
    const auto entry = std::ranges::find(last, state.worker.ref.uid, &Attempt::pod_uid);
    return entry != last.end() && !entry->evidence;
  };
  std::map<std::pair<int, int>, const WorkerState*> candidates;  // By attempt and member.
  for (const WorkerState* state : all) {
    const Assignment& assignment = state->worker.assignment;
    if (is_current(*state)) candidates[{assignment.attempt, assignment.member}] = state;
  }
  std::vector<const WorkerState*> current;
  for (const auto& [place, state] : candidates) {
    if (place.first == candidates.begin()->first.first) current.push_back(state);
  }
  return current;
}

}  // namespace taskworker
