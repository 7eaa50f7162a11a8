#include "cli/views/holders.hpp"

#include <set>

#include "core/lifecycle.hpp"

namespace taskworker::cli {
namespace {

Holder orphaned_holder(const Ref& pod, const Assignment& assignment, Phase phase,
                       const char* reason) {
  return {.task = assignment.task,
          .owner = assignment.owner,
          .attempt = assignment.attempt,
          .pod = pod,
          .grant = assignment.grant,
          .phase = phase,
          .reason = reason,
          .orphaned = true};
}

}  // namespace

std::optional<Holder> holder_of(const Task& task) {
  const TaskStatus& status = task.status;
  Holder holder{.task = task.ref,
                .owner = task.work->owner,
                .phase = status.phase,
                .reason = status.why.reason};
  if (const Attempt* attempt = unsettled_attempt(status)) {
    holder.attempt = attempt->number;
    holder.pod = {task.ref.ns, attempt->pod_name, attempt->pod_uid};
    holder.grant = attempt->grant;
    holder.since = attempt->granted_at;
    return holder;
  }
  if (!status.reservation || !status.reservation->expires_at) return std::nullopt;
  holder.grant = status.reservation->grant;
  if (status.allocation) holder.since = status.allocation->granted_at;
  return holder;
}

Holder holder_of(const Tombstone& tombstone) {
  return orphaned_holder(tombstone.pod, tombstone.assignment, Phase::Fenced, "PodVanished");
}

Holder holder_of(const Pod& orphan) {
  Holder holder = orphaned_holder(orphan.ref, orphan.assignment, Phase::Settling, "Orphaned");
  if (!orphan.node.empty()) holder.grant.node = orphan.node;
  return holder;
}

std::vector<Holder> find_holders(const Survey& survey) {
  std::vector<Holder> holders;
  std::set<Uid> recorded;
  for (const Task& task : survey.tasks) {
    for (const Attempt& attempt : task.status.attempts) recorded.insert(attempt.pod_uid);
    if (auto holder = holder_of(task)) holders.push_back(*std::move(holder));
  }
  for (const Tombstone& tombstone : survey.tombstones) {
    if (recorded.insert(tombstone.pod.uid).second) holders.push_back(holder_of(tombstone));
  }
  // A pod that is neither recorded nor being deleted is one that a leader is about to record.
  for (const Pod& pod : survey.pods) {
    if (pod.deletion && recorded.insert(pod.ref.uid).second) holders.push_back(holder_of(pod));
  }
  return holders;
}

bool in_doubt(const Holder& holder) { return holder.phase == Phase::Fenced || holder.orphaned; }

}  // namespace taskworker::cli
