#include "core/placement.hpp"

#include <algorithm>

namespace taskworker {
namespace {

// A fraction of a CPU is counted, but names no core.
std::size_t whole_cores(const Needs& needs) {
  return static_cast<std::size_t>(needs.demand.milli_cpus / 1000);
}

bool has_room(const Share& share, const Needs& needs) {
  return needs.load.fits_in(share.load) && whole_cores(needs) <= share.cores.size();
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
  if (needs.load.gpus > total.gpus) return Misfit::Gpus;
  if (needs.load.milli_cpus > total.milli_cpus) return Misfit::Cpus;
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
    if (!has_room(host.free, needs) || misfit(host, needs) != Misfit::None) continue;
    const Load* earmarked = lookup(earmarks, &host);
    if (earmarked && !needs.load.fits_in(host.free.load - *earmarked)) continue;
    return Grant{.node = host.node.name,
                 .rank = host.inventory.rank,
                 .gpus = host.free.gpus.lowest(static_cast<std::size_t>(needs.load.gpus)),
                 .cores = host.free.cores.lowest(whole_cores(needs)),
                 .load = needs.load};
  }
  return std::nullopt;
}

bool await_room(const Fleet& fleet, const Needs& needs, Earmarks& earmarks) {
  bool attainable = false;
  for (auto entry = fleet.order().rbegin(); entry != fleet.order().rend(); ++entry) {
    const Host* host = entry->second;
    if (!has_room(host->attainable, needs) || misfit(*host, needs) != Misfit::None) continue;
    attainable = true;
    if (earmarks.try_emplace(host, needs.load).second) break;
  }
  return attainable;
}

}  // namespace taskworker
