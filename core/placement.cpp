#include "core/placement.hpp"

#include <algorithm>

namespace taskworker {
namespace {

// A fraction of a CPU is counted, but names no core.
std::size_t whole_cores(const Needs& needs) {
  return static_cast<std::size_t>(needs.demand.milli_cpus / 1000);
}

std::size_t gpu_count(const Needs& needs) { return static_cast<std::size_t>(needs.load.gpus); }

rv1::IdSet suitable_gpus(const Host& host, const Share& share, const Needs& needs) {
  const std::int64_t memory = needs.demand.gpu_memory_mib;
  return memory == 0 ? share.gpus : share.gpus & host.inventory.gpus_with(memory);
}

bool has_room(const Host& host, const Share& share, const Needs& needs) {
  return needs.load.fits_in(share.load) && whole_cores(needs) <= share.cores.size() &&
         gpu_count(needs) <= suitable_gpus(host, share, needs).size();
}

Grant grant_on(const Host& host, const Needs& needs) {
  const Inventory& inventory = host.inventory;
  Grant grant{.node = host.node.name,
              .rank = inventory.rank,
              .cores = host.free.cores.lowest(whole_cores(needs)),
              .load = needs.load};
  if (gpu_count(needs) == 0) return grant;

  const rv1::IdSet suitable = suitable_gpus(host, host.free, needs);
  grant.binding = inventory.binding;
  if (grant.binding == Binding::DevicePlugin) grant.gpus = suitable.lowest(gpu_count(needs));
  for (const Device& device : inventory.devices) {
    if (grant.gpus.size() == gpu_count(needs)) break;
    if (!suitable.contains(device.id)) continue;
    grant.gpus.insert(device.id);
    grant.devices.push_back(device);
  }
  return grant;
}

}  // namespace

const NodeSelector* unmatched_selector(const Node& node, const Needs& needs) {
  for (const NodeSelector& selector : needs.selectors) {
    if (!selector.matches(node)) return &selector;
  }
  return nullptr;
}

const Taint* untolerated_taint(const Node& node, const Needs& needs) {
  for (const Taint& taint : node.taints) {
    const auto tolerates = [&](const Toleration& offer) { return offer.tolerates(taint); };
    if (taint.effect == "PreferNoSchedule") continue;
    if (std::ranges::none_of(needs.tolerations, tolerates)) return &taint;
  }
  return nullptr;
}

Misfit misfit(const Host& host, const Needs& needs) {
  const Load& total = host.total.load;
  if (unmatched_selector(host.node, needs)) return Misfit::Selector;
  if (const auto& constraint = needs.constraints.parsed;
      constraint && !constraint->matches(host.inventory.rank, host.node.name, host.properties())) {
    return Misfit::Constraints;
  }
  if (host.inventory.invalid) return Misfit::InvalidInventory;
  if (needs.load.gpus > total.gpus) return Misfit::Gpus;
  if (gpu_count(needs) > suitable_gpus(host, host.total, needs).size()) return Misfit::GpuMemory;
  if (needs.load.milli_cpus > total.milli_cpus || whole_cores(needs) > host.total.cores.size()) {
    return Misfit::Cpus;
  }
  if (needs.load.memory_bytes > total.memory_bytes) return Misfit::Memory;
  if (!host.node.ready) return Misfit::NotReady;
  if (host.node.cordoned) return Misfit::Cordoned;
  if (untolerated_taint(host.node, needs)) return Misfit::Tainted;
  return Misfit::None;
}

std::optional<Grant> place(const Fleet& fleet, const Needs& needs, const Earmarks& earmarks) {
  const Fleet::Order& order = fleet.order();
  for (auto entry = order.lower_bound({needs.load.gpus, 0, ""}); entry != order.end(); ++entry) {
    const Host& host = *entry->second;
    if (!has_room(host, host.free, needs) || misfit(host, needs) != Misfit::None) continue;
    const Load* earmarked = lookup(earmarks, &host);
    if (earmarked && !needs.load.fits_in(host.free.load - *earmarked)) continue;
    return grant_on(host, needs);
  }
  return std::nullopt;
}

bool await_room(const Fleet& fleet, const Needs& needs, Earmarks& earmarks) {
  bool attainable = false;
  for (auto entry = fleet.order().rbegin(); entry != fleet.order().rend(); ++entry) {
    const Host* host = entry->second;
    if (!has_room(*host, host->attainable, needs) || misfit(*host, needs) != Misfit::None) continue;
    attainable = true;
    if (earmarks.try_emplace(host, needs.load).second) break;
  }
  return attainable;
}

}  // namespace taskworker
