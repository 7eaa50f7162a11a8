#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/admission/holds.hpp"
#include "core/admission/placeholders.hpp"
#include "core/admission/preemptions.hpp"
#include "core/capacity/device_classes.hpp"
#include "core/capacity/quota.hpp"
#include "core/capacity/volumes.hpp"
#include "core/lifecycle/lifecycle.hpp"
#include "core/scheduler/owner_queues.hpp"
#include "core/scheduler/queue.hpp"

namespace taskworker {

// Turns waiting tasks into offers: tentative grants, held in the ledger until a pod takes them
// over.
class Admission {
 public:
  struct Dependencies {
    const Policy& policy;
    const Volumes& volumes;
    const DeviceClasses& device_classes;
    const Quotas& quotas;
    const OwnerQueues& owners;
    std::map<Uid, TaskState>& tasks;
    Holds& holds;
    Placeholders& placeholders;
    Preemptions& preemptions;
  };

  explicit Admission(const Dependencies& dependencies);

  // Queues a task that wants a grant, if it may have one. Says in `view` why it waits, once known.
  void apply(TaskState& state, TaskView& view, RequeueAt& requeue);

  // For a task that wants no grant. It is withdrawn, but under passthrough its pod may be waiting.
  void stand_down(TaskState& state, const TaskView& view, RequeueAt& requeue);

  // Takes a task out of the queue and drops its offer. It keeps a reservation that is on record.
  void withdraw(const Uid& task);
  // Drops an offer whose node has been fenced since. Not while its pod is being created.
  void withdraw_if_overtaken(const TaskState& state);

  // The task's pod was not created. It loses its offer, and waits before it gets another.
  void refuse(TaskState& state, const Refusal& refusal, Seconds took);
  void pass_dry_run(TaskState& state, Seconds took);

  void capacity_changed() { pass_due_ = true; }
  [[nodiscard]] const std::set<Uid>& waiting_with_volumes() const { return with_volumes_; }

  // Makes offers if anything has changed. Returns whether it looked.
  bool schedule();

  Signal<const Uid&> answered;  // A task has an offer, or a new reason to wait.
  Signal<> volume_moved;        // A hold has come or gone that ties a volume to its node.
  Signal<const TaskState&> offered;
  Signal<const std::string&> stall_changed;  // For all of this namespace's tasks.

 private:
  std::optional<Wait> find_obstacle(TaskState& state, TaskView& view, RequeueAt& requeue) const;
  std::optional<Wait> enqueue(TaskState& state, RequeueAt& requeue);
  std::optional<Wait> grow_reservation(TaskState& state, const SchedulingSpec& needs);
  std::optional<Wait> queue_up(const Task& task, int priority, const SchedulingSpec& needs);
  void dequeue(const Uid& task);
  void take_back(const Uid& task);
  [[nodiscard]] bool reaches_volumes(const Task& task, const Grant& grant) const;
  void offer(const Uid& uid, std::vector<Grant> grants);
  [[nodiscard]] std::optional<Refusal> check_quota(const Task& task,
                                                   const std::vector<Grant>& grants) const;
  [[nodiscard]] Time now() const { return std::chrono::floor<Seconds>(uses_.holds.now()); }

  Dependencies uses_;
  const Fleet& fleet_ = uses_.holds.fleet();
  Queue queue_{uses_.policy.passthrough};
  std::set<Uid> with_offers_;
  std::set<Uid> with_volumes_;
  // Namespaces where creating a pod hangs, as behind a webhook. An offer would keep GPUs from all
  // the others meanwhile, so their tasks must first get the answer to a dry run.
  std::map<std::string, Explanation> stalled_;
  bool pass_due_ = false;
};

}  // namespace taskworker
