#include "cli/views/holders.hpp"

#include <fmt/core.h>

#include <set>

#include "core/lifecycle/gang.hpp"

namespace taskworker::cli {
namespace {

Holder orphaned_holder(const Ref& pod, const Assignment& assignment, Phase phase,
                       const char* reason) {
  return {.task = assignment.task,
          .owner = assignment.owner,
          .attempt = assignment.attempt,
          .member = assignment.member > 0 ? std::optional(assignment.member) : std::nullopt,
          .pod = pod,
          .grant = assignment.grant,
          .phase = phase,
          .reason = reason,
          .orphaned = true};
}

// The phase and reason of a gang are those of the member that is worst off.
void narrow_to_member(Holder& holder, const Attempt& attempt) {
  holder.member = attempt.member;
  if (!attempt.fence_reason.empty()) {
    holder.reason = attempt.fence_reason;
    return;
  }
  const Phase own = attempt.stop || attempt.exit ? Phase::Settling
                    : attempt.started_at         ? Phase::Running
                                                 : Phase::Starting;
  if (holder.phase == Phase::Settling || holder.phase == own) return;
  holder.phase = own;
  holder.reason.clear();
}

// An orphan's record does not say whether it was member 0 of several, but its peers' do.
void number_first_members(std::vector<Holder>& holders) {
  std::set<Uid> gangs;
  for (const Holder& holder : holders) {
    if (holder.member) gangs.insert(holder.task.uid);
  }
  for (Holder& holder : holders) {
    if (!holder.member && gangs.contains(holder.task.uid)) holder.member = 0;
  }
}

}  // namespace

std::vector<Holder> holders_of(const Task& task) {
  const TaskStatus& status = task.status;
  const Holder common{.task = task.ref,
                      .owner = task.spec->owner,
                      .phase = status.phase,
                      .reason = status.why.reason};
  std::vector<Holder> holders;
  const Gang gang = latest_gang(status);
  for (const Attempt& attempt : gang) {
    if (attempt.evidence) continue;
    Holder& holder = holders.emplace_back(common);
    holder.attempt = attempt.number;
    holder.pod = {task.ref.ns, attempt.pod_name, attempt.pod_uid};
    holder.grant = attempt.grant;
    if (attempt.freed_at) {
      holder.grant.gpus = {};
      holder.grant.load.gpus = 0;
    }
    holder.since = attempt.granted_at;
    if (gang.size() > 1) narrow_to_member(holder, attempt);
  }
  if (holders.empty() && status.reservation && status.reservation->expires_at) {
    Holder& holder = holders.emplace_back(common);
    holder.grant = status.reservation->grant;
    if (status.allocation) holder.since = status.allocation->granted_at;
  }
  return holders;
}

Holder holder_of(const Tombstone& tombstone) {
  return orphaned_holder(tombstone.pod, tombstone.assignment, Phase::Fenced, "PodVanished");
}

Holder holder_of(const Pod& orphan) {
  Holder holder = orphaned_holder(orphan.ref, *orphan.assignment, Phase::Settling, "Orphaned");
  if (!orphan.node.empty()) holder.grant.node = orphan.node;
  return holder;
}

std::vector<Holder> find_holders(const Survey& survey) {
  std::vector<Holder> holders;
  std::set<Uid> recorded;
  for (const Task& task : survey.tasks) {
    for (const Attempt& attempt : task.status.attempts) recorded.insert(attempt.pod_uid);
    for (Holder& holder : holders_of(task)) holders.push_back(std::move(holder));
  }
  for (const Tombstone& tombstone : survey.tombstones) {
    if (recorded.insert(tombstone.pod.uid).second) holders.push_back(holder_of(tombstone));
  }
  // A pod that is neither recorded nor being deleted is one that a leader is about to record.
  for (const Pod& pod : survey.pods) {
    if (pod.deletion && recorded.insert(pod.ref.uid).second) holders.push_back(holder_of(pod));
  }
  number_first_members(holders);
  return holders;
}

bool in_doubt(const Holder& holder) { return holder.phase == Phase::Fenced || holder.orphaned; }

std::string name_attempt(int number, std::optional<int> member) {
  return fmt::format("attempt {}{}", number, member ? fmt::format(", member {}", *member) : "");
}

}  // namespace taskworker::cli
