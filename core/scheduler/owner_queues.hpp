#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/capacity/ledger.hpp"
#include "core/model/creation_order.hpp"

namespace taskworker {

// Each owner's unfinished tasks, oldest first. Only the first may be granted, and only while no
// worker of that owner is unsettled.
class OwnerQueues {
 public:
  void enter(const Task& task);

  // Returns the task that stood behind it, if any.
  std::optional<Uid> leave(const Task& task);

  // Why it is not the task's turn, if it is not.
  [[nodiscard]] std::optional<Wait> obstacle(const Task& task, const Ledger& ledger) const;

  // The first `limit` tasks that wait for `turn`.
  [[nodiscard]] std::vector<Uid> waiting_for(const OwnerLock& lock, std::size_t limit) const;

 private:
  std::map<OwnerLock, std::map<CreationOrder, std::string>> lines_;  // With the tasks' names.
};

}  // namespace taskworker
