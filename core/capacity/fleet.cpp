#include "core/capacity/fleet.hpp"

#include <algorithm>
#include <limits>

namespace taskworker {
namespace {

Fleet::Order::key_type place_in_order(const Host& host) {
  return {host.free.load.gpus, host.total.load.gpus, host.node.name};
}

bool places_alike(const Node& left, const Node& right) {
  const auto fields = [](const Node& node) {
    return std::tie(node.ready, node.cordoned, node.labels, node.taints, node.allocatable,
                    node.gpu_capacity, node.has_permits, node.machine.boot_id);
  };
  return fields(left) == fields(right);
}

}  // namespace

void Fleet::put(Node node) {
  const auto [entry, added] = hosts_.try_emplace(node.name);
  Host& host = entry->second;
  const bool changed = added || !places_alike(host.node, node);
  host.node = std::move(node);
  if (!changed) return;
  ++generation_;
  host.forget_properties();
  recount(entry->first);
}

void Fleet::remove_node(const std::string& name) {
  const auto removed = hosts_.extract(name);
  if (!removed) return;
  order_.erase(place_in_order(removed.mapped()));
  count_sizes(removed.mapped().inventory, -1);
  ++generation_;
  recount(removed.key());
}

void Fleet::put(const Neighbour& neighbour) {
  const Neighbour* known = lookup(neighbours(), neighbour.uid);
  if (known && *known == neighbour) return;
  remove_neighbour(neighbour.uid);
  neighbours_.add(neighbour);
  recount(neighbour.node);
}

void Fleet::put_dying(Neighbour neighbour) {
  neighbour.load = {.gpus = neighbour.load.gpus};
  neighbour.priority = std::numeric_limits<int>::max();  // No eviction makes it go sooner.
  put(neighbour);
  if (neighbour.has_claims) devices_.retain_for(neighbour.uid);
}

void Fleet::remove_neighbour(const Uid& uid) {
  devices_.let_go_of(uid);
  if (const auto node = neighbours_.remove(uid)) recount(*node);
}

void Fleet::put(NodeInventory stored) {
  const auto entry = stored_.try_emplace(stored.name).first;
  entry->second = std::move(stored);
  adopt_stored_rank(entry->first);
  recount(entry->first);
}

void Fleet::remove_inventory(const std::string& name) {
  if (const auto removed = stored_.extract(name)) recount(removed.key());
}

void Fleet::put(NodeReport report) {
  const auto entry = reports_.try_emplace(report.name).first;
  const auto of_node = [](const NodeReport& each) {
    return std::tie(each.agent, each.boot_id, each.state, each.gpus);
  };
  const bool changed = of_node(entry->second) != of_node(report);
  entry->second = std::move(report);
  if (changed) recount(entry->first);
}

void Fleet::remove_report(const std::string& name) {
  if (const auto removed = reports_.extract(name)) recount(removed.key());
}

void Fleet::put(GpuShare share) {
  GpuShare& known = shares_[share.ns];
  if (known != share) ++generation_;
  known = std::move(share);
}

void Fleet::remove_share(const std::string& ns) { generation_ += shares_.erase(ns); }

void Fleet::hold(const Uid& holder, Hold hold) {
  const std::string node = hold.grant.node;
  const Hold* known = ledger_.find(holder);
  if (hold.stuck() != (known && known->stuck())) ++generation_;
  if (known && known->grant.node != node) release(holder);
  ledger_.put(holder, std::move(hold));
  recount(node);
}

void Fleet::release(const Uid& holder) {
  const Hold* known = ledger_.find(holder);
  if (!known) return;
  const std::string node = known->grant.node;
  if (known->stuck()) ++generation_;
  ledger_.release(holder);
  recount(node);
}

void Fleet::set_resting(const std::string& name, bool resting) {
  if (Host* host = lookup(hosts_, name)) host->resting = resting;
  recount(name);
}

void Fleet::set_awaiting_agent(const std::string& name, bool awaiting) {
  if (Host* host = lookup(hosts_, name)) host->awaits_agent = awaiting;
  recount(name);
}

std::vector<std::string> Fleet::nodes_mounting(const std::string& claim) const {
  std::set<std::string> nodes;
  for (const Uid& uid : neighbours_.mounting(claim)) nodes.insert(neighbours().at(uid).node);
  for (const Uid& uid : ledger_.mounting(claim)) nodes.insert(ledger_.find(uid)->grant.node);
  return {nodes.begin(), nodes.end()};
}

void Fleet::count_sizes(const Inventory& inventory, int sign) {
  for (const auto& [size, gpus] : inventory.by_memory) count(gpu_sizes_, size, sign);
  if (inventory.gpus_with(1) != inventory.ids.gpus) count(gpu_sizes_, std::int64_t{0}, sign);
}

void Fleet::report_losses(const Inventory& before, const Inventory& after,
                          const Ledger::Usage& usage) const {
  const rv1::IdSet lost = before.ids.gpus - after.ids.gpus;
  for (const Hold* hold : usage) {
    const Grant& grant = hold->grant;
    // The device plugin does not say which one it was.
    const bool may_be_its = grant.devices.empty() ? !lost.empty() : !(grant.gpus & lost).empty();
    if (grant.load.gpus > 0 && may_be_its) gpu_lost(*hold);
  }
}

void Fleet::adopt_stored_ids() {
  ranks_ = {};
  for (const auto& [name, stored] : stored_) {
    recounted_.insert(name);
    ranks_.adopt(name, stored_);
  }
  for (auto& [name, host] : hosts_) {
    const NodeInventory* stored = lookup(stored_, name);
    host.inventory.devices.clear();
    if (stored && stored->status) host.inventory.devices = stored->status->devices;
    recount(name);
  }
}

std::optional<InventoryStatus> Fleet::inventory_status(const std::string& name) {
  adopt_stored_rank(name);
  const Host* host = lookup(hosts_, name);
  const NodeInventory* stored = lookup(stored_, name);
  const Ledger::Usage usage = ledger_.usage(name);
  // A pod's annotation can name any node, so holds keep an inventory but never make one.
  if (!host && !(stored && (!usage.empty() || stored->spec != Override{}))) {
    ranks_.forget(name);
    return std::nullopt;
  }
  InventoryStatus status = report(host, usage, ranks_.of(name));
  if (!host && stored->status) status.devices = stored->status->devices;
  return status;
}

const Node* Fleet::node(const std::string& name) const {
  const Host* host = lookup(hosts_, name);
  return host ? &host->node : nullptr;
}

void Fleet::adopt_stored_rank(const std::string& name) {
  for (const std::string& changed : ranks_.adopt(name, stored_)) recount(changed);
}

Inventory Fleet::derive(const Host& host, const Ledger::Usage& usage) {
  static const Override none;
  const std::string& name = host.node.name;
  const NodeInventory* stored = lookup(stored_, name);
  InventorySources sources{host.node, stored ? stored->spec : none, devices_.gpus_on(name)};
  const NodeReport* reported = lookup(reports_, name);
  if (reported && reported->boot_id == host.node.machine.boot_id) sources.report = reported;
  const auto remember = [&](const std::vector<Device>& devices) {
    for (const Device& device : devices) {
      if (std::ranges::count(sources.known, device) == 0) sources.known.push_back(device);
    }
  };
  // The record comes first, as the others may have been made up while the cache was behind.
  if (stored && stored->status) remember(stored->status->devices);
  for (const Hold* hold : usage) remember(hold->grant.devices);
  remember(host.inventory.devices);
  return derive_inventory(sources, ranks_.of(name));
}

void Fleet::recount(const std::set<std::string>& names) {
  for (const std::string& name : names) recount(name);
}

void Fleet::recount(const std::string& name) {
  Host* host = lookup(hosts_, name);
  if (host || ranks_.has(name) || stored_.contains(name)) recounted_.insert(name);
  if (!host) return;

  const Ledger::Usage usage = ledger_.usage(name);
  const Portion attainable = host->attainable;
  Inventory inventory = derive(*host, usage);
  if (inventory != host->inventory) {
    ++generation_;
    count_sizes(host->inventory, -1);
    count_sizes(inventory, 1);
    report_losses(host->inventory, inventory, usage);
  }

  order_.erase(place_in_order(*host));
  host->recount(std::move(inventory), usage, neighbours_.on(name));
  order_.emplace(place_in_order(*host), host);
  if (attainable != host->attainable) ++generation_;
}

}  // namespace taskworker
