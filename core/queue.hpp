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
// and when its first task does not fit the rest are passed over, and a pass ends once no line's
// GPUs are free anywhere. So a release costs the same however long the queue is.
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
    return entries_.at(task).line->second.attainable;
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
    std::set<Uid> newcomers;  // Not yet turned down.
    bool attainable = true;
    std::optional<std::uint64_t> judged_in;  // The fleet's generation for `attainable` and `why`.

    [[nodiscard]] bool hopeless(const Fleet& fleet) const {
      return !attainable && judged_in == fleet.generation();
    }
  };
  using Lines = std::map<Needs, Line>;

  struct Entry {
    Ticket ticket;
    Lines::iterator line;
  };

  [[nodiscard]] bool out_of_gpus(const Fleet& fleet) const;
  void explain_the_rest(const Fleet& fleet, const Listener& listener);
  void turn_down(const Needs& needs, Line& line, const Fleet& fleet, Earmarks& earmarks,
                 const Listener& listener);

  bool passthrough_;
  Lines lines_;
  std::map<Uid, Entry> entries_;
  std::map<Ticket, Lines::iterator> heads_;    // The first of each line.
  std::multiset<std::int64_t> gpus_asked_;     // By each line.
  std::set<Uid> unexplained_;                  // The newcomers of all lines.
  std::optional<std::uint64_t> explained_in_;  // The generation in which every line was judged.
};

}  // namespace taskworker
