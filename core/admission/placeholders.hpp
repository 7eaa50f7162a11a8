#pragma once

#include <map>
#include <set>
#include <span>

#include "core/capacity/fleet.hpp"
#include "core/lifecycle/task_state.hpp"
#include "core/model/creation_order.hpp"
#include "core/model/signal.hpp"

namespace taskworker {

// Decides which tasks have a placeholder, and what each one's fate means. All of it lives in
// memory alone: a successor deletes the placeholders that it finds, and makes its own.
class Placeholders {
 public:
  static constexpr std::size_t kMostInNamespace = 16;

  struct Step {
    bool create = false;
    std::optional<Ref> remove;
  };

  Placeholders(const Fleet& fleet, std::map<Uid, TaskState>& tasks)
      : fleet_(fleet), tasks_(tasks) {}

  // Whether kube-scheduler, having refused the task's pod, is asked where the next one fits.
  bool will_ask(TaskState& state, RequeueAt& requeue);
  // For such a task. `needs` is narrowed to the node that was named, if one was. If not, says
  // whether the task is to keep out of the queue, where it would only be given another guess.
  bool await_answer(TaskState& state, SchedulingSpec& needs, RequeueAt& requeue);
  // For any other that waits for room.
  void show_demand(TaskState& state, const SchedulingSpec& needs, RequeueAt& requeue);
  void drop(const Uid& task);

  // Whether it is too soon after a refusal to try a node that kube-scheduler has not named.
  [[nodiscard]] static bool forbids_guess(const TaskState& state, Time now);

  // A quota has refused a real pod. Returns whether placeholders may have been in its way.
  bool give_way(const std::string& ns, Time now);
  [[nodiscard]] Resources load_in(const std::string& ns) const;

  // The next request for a task, which may be gone, given the placeholders that it has.
  Step next_step(const Uid& task, std::span<const Placeholder* const> pods, RequeueAt& requeue);
  // `pod` is empty if the API server refused it.
  void note_creation(const Uid& task, const std::optional<Ref>& pod, PlaceholderOptions options,
                     Time now);

  Signal<const Uid&> changed;   // What this task wants.
  Signal<const Uid&> answered;  // This task has news, or has won or lost its place.

 private:
  struct Rank {
    bool only_demand;
    std::int64_t priority;  // Negated.
    CreationOrder creation_order;

    auto operator<=>(const Rank&) const = default;
  };
  struct Line {
    std::set<Rank> ranks;  // The first few have placeholders.
    Time last_had_one;
    Time giving_way_until;
  };

  bool enter(TaskState& state, bool question, RequeueAt& requeue);
  const PlaceholderOptions& demand_of(const SchedulingSpec& pod, const SchedulingSpec& needs,
                                      Time now);
  void want(TaskState& state, PlaceholderOptions options, RequeueAt& requeue) const;
  void want_none(TaskState& state) const;
  void hear(TaskState& state, const Placeholder& pod, Time now);
  void wake_edge_of(const Line& line) const;

  const Fleet& fleet_;
  std::map<Uid, TaskState>& tasks_;
  std::map<std::string, Line> lines_;  // By namespace.
  std::map<Uid, std::pair<std::string, Rank>> entries_;
  Time queue_moves_until_;  // One that only showed demand has lately been bound.
  std::map<std::pair<SchedulingSpec, SchedulingSpec>, PlaceholderOptions> demands_;
  Time demands_at_;
};

}  // namespace taskworker
