#include "core/fleet.hpp"

#include <algorithm>

namespace taskworker {
namespace {

Fleet::Order::key_type place_in_order(const Host& host) {
  return {host.free.load.gpus, host.total.load.gpus, host.node.name};
}

bool places_alike(const Node& left, const Node& right) {
  const auto fields = [](const Node& node) {
    return std::tie(node.ready, node.cordoned, node.labels, node.taints, node.allocatable);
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
  ++generation_;
  recount(removed.key());
}

void Fleet::put(const Neighbour& neighbour) {
  const Neighbour* known = lookup(neighbours_, neighbour.uid);
  if (known && *known == neighbour) return;
  remove_neighbour(neighbour.uid);
  neighbours_.emplace(neighbour.uid, neighbour);
  neighbour_load_[neighbour.node] += neighbour.load;
  recount(neighbour.node);
}

void Fleet::put_dying(Neighbour neighbour) {
  neighbour.load = {.gpus = neighbour.load.gpus};
  put(neighbour);
  if (neighbour.has_claims) devices_.retain_for(neighbour.uid);
}

void Fleet::remove_neighbour(const Uid& uid) {
  const auto removed = neighbours_.extract(uid);
  if (!removed) return;
  devices_.let_go_of(removed.key());
  const Neighbour& neighbour = removed.mapped();
  const Load left = neighbour_load_[neighbour.node] -= neighbour.load;
  if (left == Load{}) neighbour_load_.erase(neighbour.node);
  recount(neighbour.node);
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

void Fleet::adopt_stored_ids() {
  ranks_.clear();
  next_rank_ = 0;
  std::set<rv1::Id> used;
  for (const auto& [name, stored] : stored_) {
    recounted_.insert(name);
    if (!stored.status || !used.insert(stored.status->rank).second) continue;
    ranks_[name] = stored.status->rank;
    next_rank_ = std::max(next_rank_, stored.status->rank + 1);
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
    ranks_.erase(name);
    return std::nullopt;
  }
  InventoryStatus status = report(host, usage, rank_of(name));
  if (!host && stored->status) status.devices = stored->status->devices;
  return status;
}

const Node* Fleet::node(const std::string& name) const {
  const Host* host = lookup(hosts_, name);
  return host ? &host->node : nullptr;
}

// A leader whose cache was behind has made up ranks, and they give way to those on record.
void Fleet::adopt_stored_rank(const std::string& name) {
  const auto on_record = [this](const std::string& node) {
    const NodeInventory* stored = lookup(stored_, node);
    return stored && stored->status ? std::optional(stored->status->rank) : std::nullopt;
  };
  const auto rank = on_record(name);
  const rv1::Id* own = lookup(ranks_, name);
  if (!rank || (own && *own == *rank)) return;
  const auto rival = std::ranges::find(ranks_, *rank, &decltype(ranks_)::value_type::second);
  if (rival != ranks_.end() && on_record(rival->first) == rank) return;

  ranks_[name] = *rank;
  next_rank_ = std::max(next_rank_, *rank + 1);
  recount(name);
  if (rival == ranks_.end()) return;
  rival->second = next_rank_++;
  recount(rival->first);
}

rv1::Id Fleet::rank_of(const std::string& name) {
  const auto [entry, added] = ranks_.try_emplace(name, next_rank_);
  if (added) ++next_rank_;
  return entry->second;
}

Inventory Fleet::derive(const Host& host, const Ledger::Usage& usage) {
  static const Override none;
  const std::string& name = host.node.name;
  const NodeInventory* stored = lookup(stored_, name);
  InventorySources sources{host.node, stored ? stored->spec : none, devices_.gpus_on(name)};
  const auto remember = [&](const std::vector<Device>& devices) {
    for (const Device& device : devices) {
      if (std::ranges::count(sources.known, device) == 0) sources.known.push_back(device);
    }
  };
  // The record comes first, as the others may have been made up while the cache was behind.
  if (stored && stored->status) remember(stored->status->devices);
  for (const Hold* hold : usage) remember(hold->grant.devices);
  remember(host.inventory.devices);
  return derive_inventory(sources, rank_of(name));
}

void Fleet::recount(const std::set<std::string>& names) {
  for (const std::string& name : names) recount(name);
}

void Fleet::recount(const std::string& name) {
  Host* host = lookup(hosts_, name);
  if (host || ranks_.contains(name) || stored_.contains(name)) recounted_.insert(name);
  if (!host) return;

  const Ledger::Usage usage = ledger_.usage(name);
  const Load* others = lookup(neighbour_load_, name);
  const Portion attainable = host->attainable;
  Inventory inventory = derive(*host, usage);
  if (inventory != host->inventory) ++generation_;

  order_.erase(place_in_order(*host));
  host->recount(std::move(inventory), usage, others ? *others : Load{});
  order_.emplace(place_in_order(*host), host);
  if (attainable != host->attainable) ++generation_;
}

}  // namespace taskworker
