#include "core/scheduler/owner_queues.hpp"

#include <fmt/core.h>

namespace taskworker {
namespace {

OwnerLock lock_of(const Task& task) { return {task.ref, task.spec->owner}; }

Wait behind(const Ref& task) {
  return {
      {Reason::BehindOwner,
       fmt::format("Waiting for TaskWorker {} to settle: one owner's workers run one at a time, "
                   "oldest first.",
                   task.name)},
      task.path()};
}

}  // namespace

void OwnerQueues::enter(const Task& task) {
  lines_[lock_of(task)].try_emplace(CreationOrder::of(task), task.ref.name);
}

std::optional<Uid> OwnerQueues::leave(const Task& task) {
  const auto entry = lines_.find(lock_of(task));
  if (entry == lines_.end()) return std::nullopt;
  auto& line = entry->second;
  if (line.erase(CreationOrder::of(task)) == 0) return std::nullopt;
  if (line.empty()) {
    lines_.erase(entry);
    return std::nullopt;
  }
  const auto next = line.upper_bound(CreationOrder::of(task));
  return next == line.end() ? std::nullopt : std::optional(next->first.task);
}

std::optional<Wait> OwnerQueues::obstacle(const Task& task, const Ledger& ledger) const {
  const OwnerLock lock = lock_of(task);
  const Hold* holder = ledger.holder_of(lock, task.ref.uid);
  if (holder && holder->fenced) {
    return Wait{{Reason::OwnerFenced,
                 fmt::format("A worker of TaskWorker {} is fenced, and has this task's turn "
                             "until it settles. Its status says how to end the fence.",
                             holder->task.name)},
                holder->task.path()};
  }
  if (const auto* line = lookup(lines_, lock)) {
    const auto own = line->lower_bound(CreationOrder::of(task));
    if (own != line->begin()) return behind({task.ref.ns, std::prev(own)->second});
  }
  return holder ? std::optional(behind(holder->task)) : std::nullopt;
}

std::vector<Uid> OwnerQueues::waiting_for(const OwnerLock& lock, std::size_t limit) const {
  std::vector<Uid> tasks;
  const auto* line = lookup(lines_, lock);
  if (!line) return tasks;
  for (auto entry = line->begin(); entry != line->end() && tasks.size() < limit; ++entry) {
    tasks.push_back(entry->first.task);
  }
  return tasks;
}

}  // namespace taskworker
