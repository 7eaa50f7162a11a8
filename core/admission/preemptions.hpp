#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/capacity/quota.hpp"
#include "core/lifecycle/task_state.hpp"
#include "core/model/signal.hpp"
#include "core/scheduler/preemption.hpp"
#include "core/scheduler/queue.hpp"

namespace taskworker {

// Orders victims to stop, and keeps the nominations of the tasks that they are stopped for. A
// victim records its order before its pod is touched, so a new leader finds every nomination there.
class Preemptions {
 public:
  using Offer = std::function<void(const Uid&, std::vector<Grant>)>;

  Preemptions(const Policy& policy, const Fleet& fleet, const Quotas& quotas,
              std::map<Uid, TaskState>& tasks)
      : policy_(policy), fleet_(fleet), quotas_(quotas), tasks_(tasks) {}

  // A new leader calls it once.
  void recall();

  // For a task that waits: its nomination, unless it has had its turn since.
  static const Nomination* nomination_of(TaskState& state);

  // Makes room for the first tasks of the queue where it can. `offer` is for one that has only
  // plain pods in its way.
  void run(const Queue& queue, Time now, const Offer& offer);

  Signal<const Uid&> changed;  // This task has an order, or its nomination has changed.
  Signal<Time> look_again_at;  // A victim will then have run for long enough.

 private:
  void follow_orders(const Queue& queue, PreemptionPass& pass);
  [[nodiscard]] bool fits_quota(const Preemptor& preemptor, const PreemptionPlan& plan) const;
  void carry_out(TaskState& state, const PreemptionPlan& plan, Time now);

  const Policy& policy_;
  const Fleet& fleet_;
  const Quotas& quotas_;
  std::map<Uid, TaskState>& tasks_;
  std::set<Uid> with_orders_;
  bool any_nominated_ = false;
};

}  // namespace taskworker
