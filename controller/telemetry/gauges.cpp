#include "controller/telemetry/gauges.hpp"

#include <algorithm>

#include "core/capacity/fleet.hpp"
#include "core/lifecycle/retries.hpp"

namespace taskworker {

void Gauges::count(const Task& task, Time now) {
  ++tasks.at(static_cast<std::size_t>(task.status.phase));
  if (task.status.phase != Phase::Queued) return;
  longest_wait = std::max(longest_wait, now - queued_since(task, task.status));
}

void Gauges::count(const Fleet& fleet) {
  const Ledger& ledger = fleet.ledger();
  for (const auto& [holder, hold] : ledger.holds()) {
    (hold.fenced ? fenced_gpus : held_gpus) += hold.grant.load.gpus;
    if (hold.fenced) ++fenced_workers;
  }
  for (const auto& [name, host] : fleet.hosts()) {
    if (host.node.ready && !host.node.cordoned) free_gpus += host.free.load.gpus;
    unhealthy_gpus += host.inventory.unhealthy;
    if (!host.inventory.agent.empty()) ++agents;
    if (!host.fenced_by) continue;
    const Ledger::Usage usage = ledger.usage(name);
    if (!fences_all_gpus(usage, host.inventory.agent)) continue;
    std::int64_t idle = host.total.load.gpus;
    for (const Hold* hold : usage) idle -= hold->grant.load.gpus;
    fenced_gpus += std::max<std::int64_t>(idle, 0);
  }
}

void Gauges::count_tenants(const Fleet& fleet, const RecentUse& use, RecentUse::Moment now) {
  for (const auto& [ns, share] : fleet.shares()) {
    tenants.push_back({share, fleet.ledger().holdings(ns).gpus, use.gpu_seconds(ns, now)});
  }
}

}  // namespace taskworker
