#include "core/fleet.hpp"

#include <algorithm>

namespace taskworker {
namespace {

Fleet::Order::key_type place_in_order(const Host& host) {
  return {host.free.load.gpus, host.total.load.gpus, host.node.name};
}

// IDs and counts can disagree: other pods hold counts alone, and a held ID can leave the inventory.
Share usable(Share share) {
  const auto ids = static_cast<std::int64_t>(share.gpus.size());
  share.load.gpus = std::clamp<std::int64_t>(share.load.gpus, 0, ids);
  return share;
}

bool places_alike(const Node& left, const Node& right) {
  const auto fields = [](const Node& node) {
    return std::tie(node.ready, node.cordoned, node.labels, node.taints, node.allocatable);
  };
  return fields(left) == fields(right);
}

}  // namespace

void Fleet::put_node(Node node) {
  const auto [entry, added] = hosts_.try_emplace(node.name);
  Host& host = entry->second;
  if (added || !places_alike(host.node, node)) ++generation_;
  host.inventory = derive_inventory(node, added ? next_rank_++ : host.inventory.rank);
  host.node = std::move(node);
  recount(entry->first);
}

void Fleet::remove_node(const std::string& name) {
  const auto removed = hosts_.extract(name);
  if (!removed) return;
  order_.erase(place_in_order(removed.mapped()));
  ++generation_;
}

void Fleet::put_neighbour(const Neighbour& neighbour) {
  const Neighbour* known = lookup(neighbours_, neighbour.uid);
  if (known && *known == neighbour) return;
  remove_neighbour(neighbour.uid);
  neighbours_.emplace(neighbour.uid, neighbour);
  neighbour_load_[neighbour.node] += neighbour.load;
  recount(neighbour.node);
}

void Fleet::remove_neighbour(const Uid& uid) {
  const auto removed = neighbours_.extract(uid);
  if (!removed) return;
  const Neighbour& neighbour = removed.mapped();
  if ((neighbour_load_[neighbour.node] -= neighbour.load) == Load{}) {
    neighbour_load_.erase(neighbour.node);
  }
  recount(neighbour.node);
}

void Fleet::hold(const Uid& holder, Hold hold) {
  const std::string node = hold.grant.node;
  const Hold* known = ledger_.find(holder);
  if (known && known->grant.node != node) release(holder);
  ledger_.put(holder, std::move(hold));
  recount(node);
}

void Fleet::release(const Uid& holder) {
  const Hold* known = ledger_.find(holder);
  if (!known) return;
  const std::string node = known->grant.node;
  ledger_.release(holder);
  recount(node);
}

const Node* Fleet::node(const std::string& name) const {
  const Host* host = lookup(hosts_, name);
  return host ? &host->node : nullptr;
}

void Fleet::recount(const std::string& name) {
  Host* host = lookup(hosts_, name);
  if (!host) return;
  order_.erase(place_in_order(*host));

  const Ledger::Usage usage = ledger_.usage(name);
  host->total = {host->inventory.gpus, host->inventory.cores, host->node.allocatable};
  Share room = host->total;
  if (const Load* others = lookup(neighbour_load_, name)) room.load -= *others;
  // The kubelet picked the fenced worker's devices, and may now hand the same ones out again.
  if (usage.fenced.load.gpus > 0) room.gpus = {};

  const Share attainable = usable(room - usage.fenced);
  if (attainable != host->attainable) ++generation_;
  host->attainable = attainable;
  host->free = usable(room - usage.held);
  host->fenced_by = usage.fence ? std::optional(usage.fence->task) : std::nullopt;
  order_.emplace(place_in_order(*host), host);
}

}  // namespace taskworker
