#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "core/capacity/fleet.hpp"
#include "core/model/creation_order.hpp"
#include "core/model/scheduling_spec.hpp"
#include "core/scheduler/placement.hpp"

namespace taskworker {

// Tasks that are ready for a grant. A tenant's go by priority and then by age. Between tenants,
// priority counts as far as their shares allow, then recent use, then age.
// A tenant's tasks with equal needs share a line. When its first task does not fit the rest are
// passed over, and a pass ends once no line's GPUs are free anywhere. So a release costs the same
// however long the queue is.
class Queue {
 public:
  struct Listener {
    // The task has left the queue. The listener must put its holds into the fleet before it
    // returns.
    std::function<void(const Uid&, std::vector<Grant>)> granted;
    // `why` has a new answer for this task.
    std::function<void(const Uid&)> explained;
    // A tenant's recent use over its weight. Without it, all are equal.
    std::function<double(const std::string&)> use_of;
  };

  // Above any priority that a user can set, and in force across tenants.
  static constexpr int kFirst = std::numeric_limits<int>::max();

  // With `passthrough` every task fits, and its grant names no node.
  explicit Queue(bool passthrough = false) : passthrough_(passthrough) {}

  // Adds the task, or moves it if anything has changed. Returns whether it did either. `tenant` is
  // its namespace, or empty where GPUs are not divided between them.
  bool put(const CreationOrder& creation_order, int priority, const SchedulingSpec& needs,
           const std::string& tenant = "");
  bool remove(const Uid& task);

  // Grants to at most `limit` tasks.
  void schedule(const Fleet& fleet, std::size_t limit, const Listener& listener);

  // Null until a pass has turned the task down.
  [[nodiscard]] const Wait* why(const Uid& task) const;

  // For a task that has been turned down: whether it only waits for workers to finish.
  [[nodiscard]] bool attainable(const Uid& task) const {
    return entries_.at(task).line->second.attainable;
  }

  // Tasks that have been turned down, in their order: all that stand first, and of the others the
  // first few of each tenant's first few lines.
  [[nodiscard]] std::vector<Uid> front(const Fleet& fleet) const;
  [[nodiscard]] const SchedulingSpec& needs_of(const Uid& task) const {
    return entries_.at(task).line->first.needs;
  }
  [[nodiscard]] bool contains(const Uid& task) const { return entries_.contains(task); }
  // The highest of all waiting tasks.
  [[nodiscard]] std::optional<int> evicts_below() const {
    return evicts_below_.empty() ? std::nullopt : evicts_below_.rbegin()->first;
  }

 private:
  struct Ticket {
    std::int64_t rank;  // The negated priority.
    CreationOrder creation_order;

    auto operator<=>(const Ticket&) const = default;
  };

  struct Kind {
    std::string tenant;
    SchedulingSpec needs;

    auto operator<=>(const Kind&) const = default;
  };

  struct Line {
    std::set<Ticket> tickets;
    std::optional<Wait> why;
    std::set<Uid> newcomers;  // Not yet turned down.
    bool attainable = true;
    std::optional<std::int64_t> limit_met;
    std::optional<std::uint64_t> judged_in;  // The fleet's generation for the two above and `why`.

    [[nodiscard]] bool hopeless(const Fleet& fleet) const {
      return !attainable && judged_in == fleet.generation();
    }
  };
  using Lines = std::map<Kind, Line>;
  using Heads = std::map<Ticket, Lines::iterator>;  // The first of each of a tenant's lines.

  struct Entry {
    Ticket ticket;
    Lines::iterator line;
  };

  // What one pass keeps for the tasks that it has turned down.
  struct Pass {
    const Fleet& fleet;
    const Listener& listener;
    Nominations nominations;
    std::map<std::string, std::int64_t> kept;  // GPUs of each tenant's limit.
  };

  // The order in which a pass takes each tenant's next head.
  struct Place {
    std::int64_t rank;  // Across tenants.
    bool unfavoured;
    double use;
    CreationOrder creation_order;

    auto operator<=>(const Place&) const = default;
  };

  [[nodiscard]] Place place_of(const Heads::value_type& head, const Pass& pass) const;
  [[nodiscard]] bool out_of_gpus(const Fleet& fleet) const;
  bool try_to_grant(const Uid& task, Lines::value_type& entry, Pass& pass);
  void turn_down(Lines::value_type& entry, Pass& pass);
  void explain_the_rest(Pass& pass);

  bool passthrough_;
  Lines lines_;
  std::map<Uid, Entry> entries_;
  std::map<std::string, Heads> heads_;              // By tenant.
  std::multiset<std::int64_t> gpus_asked_;          // By each line, of one node.
  std::map<std::optional<int>, int> evicts_below_;  // Of each line.
  std::set<Uid> unexplained_;                       // The newcomers of all lines.
  std::optional<std::uint64_t> explained_in_;  // The generation in which every line was judged.

  // GPUs stand idle for it, so its tenant keeps its place whatever it uses meanwhile. Otherwise two
  // tenants' small tasks could take turns at what was kept for a large one.
  std::optional<Uid> nominee_;
};

}  // namespace taskworker
