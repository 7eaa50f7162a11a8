#include "controller/inventory_reconciler.hpp"

namespace taskworker {
namespace {

constexpr Seconds kBatchInterval{3};

}  // namespace

bool InventoryReconciler::work_once() {
  for (const std::string& name : context_.fleet.take_recounted()) {
    const NodeInventory* stored = lookup(context_.fleet.stored(), name);
    if (stored && stored->status) {
      batch_.insert(name);
    } else {
      make_due(name);
    }
  }
  if (!batch_.empty() && !batch_timer_) {
    batch_timer_ = context_.loop.after(kBatchInterval, [this] {
      for (const std::string& name : std::exchange(batch_, {})) make_due(name);
      batch_timer_ = {};
    });
  }
  const auto next = agenda_.next();
  if (next) look_at(next->str());
  return next.has_value();
}

void InventoryReconciler::make_due(const std::string& name) {
  due_.insert(name);
  agenda_.mark_news(Uid(name));
}

void InventoryReconciler::look_at(const std::string& name) {
  if (!due_.contains(name)) return agenda_.forget(Uid(name));
  const auto status = context_.fleet.inventory_status(name);
  const NodeInventory* stored = lookup(context_.fleet.stored(), name);
  if (stored ? status && status == stored->status : !status) {
    due_.erase(name);
    return agenda_.forget(Uid(name));
  }

  const auto start = [&](Reply<Done> reply) {
    Cluster& cluster = context_.cluster;
    if (!stored) return cluster.create_inventory(name, std::move(reply));
    if (!status) return cluster.delete_inventory(*stored, std::move(reply));
    return cluster.write_status(*stored, *status, std::move(reply));
  };
  agenda_.request<Done>(Uid(name), Agenda::Lane::Background, start,
                        [this, name](const kube::Result<Done>& result) {
                          if (!result.ok())
                            return Agenda::outcome_of(result.error(), "inventory " + name);
                          // The watch brings the object, and the next batch checks it.
                          due_.erase(name);
                          batch_.insert(name);
                          return Agenda::Outcome::Progress;
                        });
}

}  // namespace taskworker
