#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "core/fleet.hpp"
#include "core/needs.hpp"
#include "core/placement.hpp"
#include "core/seniority.hpp"

namespace taskworker {

// Tasks that are ready for a grant, by priority and then age. Those with equal needs share a line,
// and when its first task does not fit the rest are passed over, so the cost of a pass follows the
// number of different needs and not of tasks.
class Queue {
 public:
  struct Listener {
    // The task has left the queue. The listener must put the hold into the fleet before it returns.
    std::function<void(const Uid&, Grant)> granted;
    // `why` has a new answer for this task.
    std::function<void(const Uid&)> explained;
  };

  // With `passthrough` every task fits, and its grant names no node.
  explicit Queue(bool passthrough = false) : passthrough_(passthrough) {}

  // Adds the task, or moves it if its priority or needs have changed. Returns whether either did.
  bool put(const Seniority& seniority, int priority, const Needs& needs);
  bool remove(const Uid& task);

  // Grants to at most `limit` tasks.
  void schedule(const Fleet& fleet, std::size_t limit, const Listener& listener);

  // Null until a pass has turned the task down.
  [[nodiscard]] const Explanation* why(const Uid& task) const;

  // For a task that has been turned down: whether it only waits for workers to finish.
  [[nodiscard]] bool attainable(const Uid& task) const {
    return !entries_.at(task).line->second.hopeless_in;
  }

 private:
  struct Ticket {
    std::int64_t rank;  // The negated priority.
    Seniority seniority;

    auto operator<=>(const Ticket&) const = default;
  };

  struct Line {
    std::set<Ticket> tickets;
    std::optional<Explanation> why;
    std::set<Uid> newcomers;                   // Not yet turned down.
    std::optional<std::uint64_t> hopeless_in;  // The fleet's generation.
  };
  using Lines = std::map<Needs, Line>;

  struct Entry {
    Ticket ticket;
    Lines::iterator line;
  };

  static void turn_down(const Needs& needs, Line& line, const Fleet& fleet, Earmarks& earmarks,
                        const Listener& listener);

  bool passthrough_;
  Lines lines_;
  std::map<Uid, Entry> entries_;
};

}  // namespace taskworker
