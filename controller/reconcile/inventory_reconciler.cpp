#include "controller/reconcile/inventory_reconciler.hpp"

#include <algorithm>

namespace taskworker {
namespace {

// A batch of many writes is followed by a longer pause, so that a burst of tasks is not slowed.
constexpr Seconds kShortestPause{3};
constexpr Seconds kLongestPause{15};
constexpr Seconds kPausePerWrite{1};

}  // namespace

bool InventoryReconciler::work_once() {
  for (const std::string& name : uses_.fleet.take_recounted()) {
    const NodeInventory* stored = lookup(uses_.fleet.stored(), name);
    if (stored && stored->status) {
      batch_.insert(name);
    } else {
      make_due(name);
    }
  }
  if (!batch_.empty() && !batch_timer_) {
    batch_timer_ = uses_.loop.after(kShortestPause, [this] { start_batch(); });
  }
  const auto next = uses_.queue.next();
  if (next) reconcile(next->str());
  return next.has_value();
}

void InventoryReconciler::start_batch() {
  const Seconds pause = std::min(std::exchange(written_, 0) * kPausePerWrite, kLongestPause);
  if (pause > kShortestPause) {
    batch_timer_ = uses_.loop.after(pause - kShortestPause, [this] { start_batch(); });
    return;
  }
  for (const std::string& name : std::exchange(batch_, {})) make_due(name);
  batch_timer_ = {};
}

void InventoryReconciler::make_due(const std::string& name) {
  due_.insert(name);
  uses_.queue.enqueue_changed(Uid(name));
}

void InventoryReconciler::reconcile(const std::string& name) {
  if (!due_.contains(name)) return uses_.queue.forget(Uid(name));
  const auto status = uses_.fleet.inventory_status(name);
  const NodeInventory* stored = lookup(uses_.fleet.stored(), name);
  if (stored ? status && status == stored->status : !status) {
    due_.erase(name);
    return uses_.queue.forget(Uid(name));
  }

  const auto start = [&](Reply<Done> reply) {
    InventoryClient& client = uses_.inventories;
    if (!stored) return client.create_inventory(name, std::move(reply));
    if (!status) return client.delete_inventory(*stored, std::move(reply));
    return client.write_status(*stored, *status, std::move(reply));
  };
  uses_.queue.request<Done>(
      {.uid = Uid(name)}, WorkQueue::Lane::Background, start,
      [this, name, update = stored && stored->status](const kube::Result<Done>& result) {
        if (!result.ok()) return WorkQueue::outcome_of(result.error(), "inventory " + name);
        // The watch brings the object, and the next batch checks it.
        due_.erase(name);
        batch_.insert(name);
        if (update) ++written_;
        return WorkQueue::Outcome::Progress;
      });
}

}  // namespace taskworker
