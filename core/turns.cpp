#include "core/turns.hpp"

#include <fmt/core.h>

namespace taskworker {
namespace {

Turn turn_of(const Task& task) { return {task.ref, task.work->owner}; }

Explanation behind(const std::string& name) {
  return {"BehindOwner",
          fmt::format("Waiting for TaskWorker {} to settle: one owner's workers run one at a time, "
                      "oldest first.",
                      name)};
}

}  // namespace

void Turns::enter(const Task& task) {
  lines_[turn_of(task)].try_emplace(Seniority::of(task), task.ref.name);
}

std::optional<Uid> Turns::leave(const Task& task) {
  const auto entry = lines_.find(turn_of(task));
  if (entry == lines_.end()) return std::nullopt;
  auto& line = entry->second;
  if (line.erase(Seniority::of(task)) == 0) return std::nullopt;
  if (line.empty()) {
    lines_.erase(entry);
    return std::nullopt;
  }
  const auto next = line.upper_bound(Seniority::of(task));
  return next == line.end() ? std::nullopt : std::optional(next->first.task);
}

std::optional<Explanation> Turns::obstacle(const Task& task, const Ledger& ledger) const {
  const Turn turn = turn_of(task);
  const Hold* holder = ledger.holder_of(turn, task.ref.uid);
  if (holder && holder->fenced) {
    return Explanation{"OwnerFenced",
                       fmt::format("A worker of TaskWorker {} is fenced, and has this task's turn "
                                   "until it settles. Its status says how to end the fence.",
                                   holder->task.name)};
  }
  if (const auto* line = lookup(lines_, turn)) {
    const auto own = line->lower_bound(Seniority::of(task));
    if (own != line->begin()) return behind(std::prev(own)->second);
  }
  return holder ? std::optional(behind(holder->task.name)) : std::nullopt;
}

std::vector<Uid> Turns::waiting_for(const Turn& turn, std::size_t limit) const {
  std::vector<Uid> tasks;
  const auto* line = lookup(lines_, turn);
  if (!line) return tasks;
  for (auto entry = line->begin(); entry != line->end() && tasks.size() < limit; ++entry) {
    tasks.push_back(entry->first.task);
  }
  return tasks;
}

}  // namespace taskworker
