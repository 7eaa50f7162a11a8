#include "tests/sim/checkers/preemption_referee.hpp"

#include <algorithm>

#include "core/lifecycle/gang.hpp"

namespace taskworker::sim {
namespace {

// A priority that changes, or a share, can turn the tables. Again and again, they cannot.
constexpr int kMostTurns = 2;
// Faults can take the room that was made, but not every time.
constexpr int kMostInVain = 6;

int preemptions_of(const Task& task) {
  return task.status.preemption ? task.status.preemption->count : 0;
}

}  // namespace

PreemptionReferee::PreemptionReferee(Stage& stage, Referee& referee, const Policy& policy)
    : stage_(stage), referee_(referee), min_run_(policy.min_run) {
  stage.api.tasks.listen([this](const auto& change) {
    if (change.before && change.after &&
        preemptions_of(*change.after) > preemptions_of(*change.before)) {
      preempted(*change.after);
    }
  });
}

void PreemptionReferee::preempted(const Task& victim) {
  const Gang gang = latest_gang(victim.status);
  for (const Attempt& member : gang) stage_.truth.pods.at(member.pod_uid).preempted = true;
  if (gang.size() > 1) stage_.journal.count("preemption: of a gang");
  const Task* asker = stage_.api.find_task(victim.status.preemption->by);
  const std::string_view fault = !victim.spec->preemptible ? "had not agreed"
                                 : asker                   ? fault_in(victim, *asker)
                                                           : "";
  if (fault.empty()) return;
  referee_.fail(Promise::Placement,
                fmt::format("task {} was preempted, and {}", victim.ref.uid.str(), fault));
}

std::string_view PreemptionReferee::fault_in(const Task& victim, const Task& asker) {
  const Gang gang = latest_gang(victim.status);
  const Preemption& record = *victim.status.preemption;
  const Truth& truth = stage_.truth;
  if (asker.spec->reserving) stage_.journal.count("preemption: for a reservation");
  if (stage_.clock.time() < gang.front().granted_at + min_run_) return "had only just begun";

  // Priorities only rise.
  if (asker.priority <= truth.tasks.at(victim.ref.uid).first_priority) {
    if (asker.ref.ns == victim.ref.ns || stage_.api.shares.empty()) return "was not outranked";
    stage_.journal.count("preemption: for a share");
  }
  const int turns = ++times_[{victim.ref.uid, asker.ref.uid}];
  if (turns > kMostInVain * (asker.spec->retries + 1)) return "again and again in vain";
  if (std::min(turns, times_[{asker.ref.uid, victim.ref.uid}]) > kMostTurns)
    return "takes turns with the one that it was stopped for";

  const std::string& property = truth.tasks.at(asker.ref.uid).property;
  const bool excluded = property.starts_with('^');
  for (const std::string& name : record.nodes) {
    const Node* node = stage_.api.nodes.find(name);
    if (node && !property.empty() &&
        node->labels.contains(property.substr(excluded ? 1 : 0)) == excluded) {
      return "the other cannot run on its node";
    }
  }
  const auto makes_room = [&](const Attempt& member) {
    return std::ranges::count(record.nodes, member.grant.node) > 0;
  };
  if (std::ssize(record.nodes) != asker.spec->needs.nodes) return "only part of a gang would fit";
  return std::ranges::any_of(gang, makes_room) ? "" : "was not in the way";
}

}  // namespace taskworker::sim
