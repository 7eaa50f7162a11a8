#include "core/scheduler/placement.hpp"

#include <algorithm>

namespace taskworker {
namespace {

// A fraction of a CPU is counted, but names no core.
std::size_t whole_cores(const SchedulingSpec& needs) {
  return static_cast<std::size_t>(needs.demand.milli_cpus / 1000);
}

std::size_t gpu_count(const SchedulingSpec& needs) {
  return static_cast<std::size_t>(needs.load.gpus);
}

rv1::IdSet suitable_gpus(const Host& host, const Portion& portion, const SchedulingSpec& needs) {
  const std::int64_t memory = needs.demand.gpu_memory_mib;
  return memory == 0 ? portion.gpus : portion.gpus & host.inventory.gpus_with(memory);
}

// The GPUs are named, or a small task would take the large one that this task waits for.
Portion portion_to_keep(const Host& host, const Portion& room, const SchedulingSpec& needs) {
  Portion kept{.gpus = suitable_gpus(host, room, needs).lowest(gpu_count(needs)),
               .load = needs.load};
  kept.load.gpus = static_cast<std::int64_t>(kept.gpus.size());
  return kept;
}

Portion room_on(const Host& host, const Nominations& nominations) {
  const Portion* kept = lookup(nominations, &host);
  return kept ? host.free - *kept : host.free;
}

using Hosts = std::vector<const Host*>;

// Sorts hosts by the label that a task's nodes must share, until enough of them have one value.
class Domains {
 public:
  explicit Domains(const SchedulingSpec& needs) : needs_(needs) {}

  // Returns the hosts of its domain if they are now enough, and otherwise null.
  const Hosts* add(const Host& host) {
    const std::string* value = lookup(host.node.labels, needs_.topology_key);
    Hosts& hosts = hosts_[value ? std::string_view(*value) : ""];
    hosts.push_back(&host);
    return std::ssize(hosts) == needs_.nodes ? &hosts : nullptr;
  }

 private:
  const SchedulingSpec& needs_;
  std::map<std::string_view, Hosts> hosts_;
};

// With no GPU that is known to be larger than `most_mib`, if that is given.
std::vector<Grant> place_up_to(std::optional<std::int64_t> most_mib, const Fleet& fleet,
                               const SchedulingSpec& needs, const Nominations& nominations) {
  const auto room_for_task = [&](const Host& host) {
    Portion room = room_on(host, nominations);
    if (most_mib) room.gpus -= host.inventory.gpus_with(*most_mib + 1);
    return room;
  };
  const Fleet::Order& order = fleet.order();
  Domains domains(needs);
  for (auto entry = order.lower_bound({needs.load.gpus, 0, ""}); entry != order.end(); ++entry) {
    const Host& host = *entry->second;
    const auto& sizes = host.inventory.by_memory;
    if (most_mib > 0 && (sizes.empty() ? needs.nodes == 1 : sizes.begin()->first > most_mib))
      continue;
    if (!has_room(host, host.free, needs) || misfit(host, needs) != Misfit::None) continue;
    if ((most_mib || nominations.contains(&host)) && !has_room(host, room_for_task(host), needs))
      continue;
    if (const Hosts* enough = domains.add(host)) {
      std::vector<Grant> grants;
      for (const Host* chosen : *enough)
        grants.push_back(grant_on(*chosen, room_for_task(*chosen), needs));
      std::ranges::sort(grants, {}, &Grant::rank);
      return grants;
    }
  }
  return {};
}

// Large GPUs stay free for the tasks that need them.
std::vector<Grant> place_on_smallest(const Fleet& fleet, const SchedulingSpec& needs,
                                     const Nominations& nominations) {
  const auto& sizes = fleet.gpu_sizes();
  for (auto size = sizes.lower_bound(needs.demand.gpu_memory_mib);
       needs.load.gpus > 0 && size != sizes.end() && std::next(size) != sizes.end(); ++size) {
    auto grants = place_up_to(size->first, fleet, needs, nominations);
    if (!grants.empty()) return grants;
  }
  return place_up_to(std::nullopt, fleet, needs, nominations);
}

}  // namespace

const NodeSelector* unmatched_selector(const Node& node, const SchedulingSpec& needs) {
  for (const NodeSelector& selector : needs.selectors) {
    if (!selector.matches(node)) return &selector;
  }
  return nullptr;
}

const Taint* untolerated_taint(const Node& node, const SchedulingSpec& needs) {
  for (const Taint& taint : node.taints) {
    const auto tolerates = [&](const Toleration& offer) { return offer.tolerates(taint); };
    if (taint.effect == "PreferNoSchedule") continue;
    if (std::ranges::none_of(needs.tolerations, tolerates)) return &taint;
  }
  return nullptr;
}

Misfit misfit(const Host& host, const SchedulingSpec& needs) {
  const Resources& total = host.total.load;
  if (unmatched_selector(host.node, needs)) return Misfit::Selector;
  if (!needs.topology_key.empty() && !host.node.labels.contains(needs.topology_key)) {
    return Misfit::Topology;
  }
  if (const auto& constraint = needs.constraints.parsed;
      constraint && !constraint->matches(host.inventory.rank, host.node.name, host.properties())) {
    return Misfit::Constraints;
  }
  if (host.inventory.invalid) return Misfit::InvalidInventory;
  if (needs.load.gpus > total.gpus + host.inventory.unhealthy) return Misfit::Gpus;
  if (needs.load.gpus > total.gpus) return Misfit::UnhealthyGpus;
  if (gpu_count(needs) > suitable_gpus(host, host.total, needs).size()) return Misfit::GpuMemory;
  if (needs.load.milli_cpus > total.milli_cpus || whole_cores(needs) > host.total.cores.size()) {
    return Misfit::Cpus;
  }
  if (needs.load.memory_bytes > total.memory_bytes) return Misfit::Memory;
  if (needs.load.lacking_in(total)) return Misfit::OtherResource;
  if (!host.node.ready) return Misfit::NotReady;
  if (host.node.cordoned) return Misfit::Cordoned;
  if (untolerated_taint(host.node, needs)) return Misfit::Tainted;
  return Misfit::None;
}

bool has_room(const Host& host, const Portion& portion, const SchedulingSpec& needs) {
  return needs.load.fits_in(portion.load) && whole_cores(needs) <= portion.cores.size() &&
         gpu_count(needs) <= suitable_gpus(host, portion, needs).size();
}

Grant grant_on(const Host& host, const Portion& room, const SchedulingSpec& needs) {
  const Inventory& inventory = host.inventory;
  Grant grant{.node = host.node.name,
              .rank = inventory.rank,
              .cores = room.cores.lowest(whole_cores(needs)),
              .load = needs.load};
  if (gpu_count(needs) == 0) return grant;

  const rv1::IdSet suitable = suitable_gpus(host, room, needs);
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

bool has_room_now(const Host& host, const SchedulingSpec& needs) {
  return has_room(host, host.free, needs);
}

std::vector<Grant> place(const Fleet& fleet, const SchedulingSpec& needs,
                         const Nominations& nominations) {
  std::vector<Grant> grants = place_on_smallest(fleet, needs, nominations);
  if (grants.empty() || needs.preferences.empty()) return grants;
  SchedulingSpec narrowed = needs;
  for (const NodeSelector& preference : needs.preferences) {
    narrowed.selectors.push_back(preference);
    if (auto better = place_on_smallest(fleet, narrowed, nominations); !better.empty()) {
      grants = std::move(better);
    } else {
      narrowed.selectors.pop_back();
    }
  }
  return grants;
}

bool await_room(const Fleet& fleet, const SchedulingSpec& needs, Nominations& nominations) {
  const auto nominate = [&](const Hosts& hosts) {
    for (const Host* host : hosts)
      nominations.try_emplace(host, portion_to_keep(*host, host->free, needs));
    return true;
  };
  Hosts cleared;
  for (const std::string& name : needs.nominated) {
    const Host* host = lookup(fleet.hosts(), name);
    if (host && has_room(*host, host->attainable, needs) && misfit(*host, needs) == Misfit::None)
      cleared.push_back(host);
  }
  if (std::ssize(cleared) == needs.nodes) {
    // Several tasks can be owed room on one node.
    for (const Host* host : cleared) {
      const Portion more = portion_to_keep(*host, room_on(*host, nominations), needs);
      nominations[host].gpus |= more.gpus;
      nominations[host].load += more.load;
    }
    return true;
  }
  Domains all(needs);
  Domains unclaimed(needs);
  std::optional<Hosts> in_part;
  for (auto entry = fleet.order().rbegin(); entry != fleet.order().rend(); ++entry) {
    const Host& host = *entry->second;
    if (!has_room(host, host.attainable, needs) || misfit(host, needs) != Misfit::None) continue;
    if (const Hosts* enough = nominations.contains(&host) ? nullptr : unclaimed.add(host)) {
      return nominate(*enough);
    }
    if (const Hosts* enough = in_part ? nullptr : all.add(host)) in_part = *enough;
  }
  return in_part && nominate(*in_part);
}

}  // namespace taskworker
