#pragma once

#include <map>
#include <optional>
#include <set>

#include "controller/context.hpp"
#include "core/queue.hpp"

namespace taskworker {

// Turns waiting tasks into offers, and is the only part that changes the ledger.
class Admission {
 public:
  explicit Admission(const Context& context) : context_(context) {}

  // Queues a task that wants a grant, if it is its turn. Returns why it waits, once that is known.
  std::optional<Explanation> apply(TaskRecord& record, Alarm& alarm);

  // Takes a task out of the queue and drops its offer. It keeps a reservation that is on record.
  void withdraw(const Uid& task);

  // The task's pod was not created. It loses its offer, and waits before it gets another.
  void refuse(TaskRecord& record, const Refusal& refusal, Seconds took);
  void pass_dry_run(TaskRecord& record, Seconds took);
  void extend_offer(TaskRecord& record) const;

  // Puts a hold into the ledger, or with nullopt takes it out.
  void set_hold(const Uid& holder, std::optional<Hold> hold);

  // Releases a settled worker's hold.
  void discharge(const WorkerRecord& worker);

  // A new leader calls it once: it reads past use from the attempts that are still on record.
  void recall_recent_use();
  [[nodiscard]] const RecentUse& recent_use() const { return recent_use_; }

  void room_changed() { pass_due_ = true; }
  void claims_changed();

  // Makes offers if anything has changed. Returns whether it looked.
  bool schedule();

 private:
  std::optional<Explanation> enqueue(TaskRecord& record, Alarm& alarm);
  std::optional<Explanation> queue_up(const Task& task, int priority, const Needs& needs);
  std::optional<Explanation> find_obstacle(TaskRecord& record, Alarm& alarm);
  void mark_tasks_in(const std::string& ns);
  void remove_finished_pods(const Task& task, std::size_t count);
  void dequeue(const Uid& task);
  void update_holds(const Uid& task);
  void offer(const Uid& uid, std::vector<Grant> grants);

  const Context& context_;
  Queue queue_{context_.policy.passthrough};
  RecentUse recent_use_;
  std::set<Uid> offers_;
  std::set<Uid> with_claims_;
  // Namespaces where creating a pod hangs, as behind a webhook. An offer would keep GPUs from all
  // the others meanwhile, so their tasks must first get the answer to a dry run.
  std::map<std::string, Explanation> stalled_;
  std::map<std::string, kube::Instant> vacated_;  // Nodes, since the last pass.
  bool pass_due_ = false;
};

}  // namespace taskworker
