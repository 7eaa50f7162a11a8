#include "core/capacity/host.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/names.hpp"

namespace taskworker {
namespace {

// IDs and counts can disagree: other pods hold counts alone, and a held ID can leave the inventory.
Portion usable(Portion portion) {
  const auto ids = static_cast<std::int64_t>(portion.gpus.size());
  portion.load.gpus = std::clamp<std::int64_t>(portion.load.gpus, 0, ids);
  return portion;
}

bool by_index(const std::vector<Device>& devices) {
  return !devices.empty() && gpu_index(devices.front().name);
}

// Otherwise there is no telling which of the inventory's GPUs the grant has.
bool names_gpus_alike(const Grant& grant, const Inventory& inventory) {
  return grant.binding == inventory.binding &&
         by_index(grant.devices) == by_index(inventory.devices);
}

// A device is held whatever ID it has now.
rv1::IdSet ids_now(const Grant& grant, const Inventory& inventory) {
  rv1::IdSet ids;
  for (const Device& held : grant.devices) {
    const auto device = std::ranges::find(inventory.devices, held.name, &Device::name);
    if (device != inventory.devices.end()) ids.insert(device->id);
  }
  return ids;
}

Explanation state_of(const Host& host, const rv1::IdSet& departing) {
  const Inventory& inventory = host.inventory;
  if (inventory.invalid)
    return {Reason::InvalidSpec, *inventory.invalid + " Nothing is granted here."};
  if (host.fenced_by) {
    return {Reason::Fenced,
            fmt::format("TaskWorker {} is fenced here; its status says how to end that.",
                        host.fenced_by->path())};
  }
  if (!host.node.ready)
    return {Reason::NodeNotReady, "Nothing is granted until the node is ready."};
  if (host.node.cordoned)
    return {Reason::Cordoned, "Nothing is granted until the node is uncordoned."};
  if (inventory.unclean) {
    return {Reason::NodeNotClean,
            "A worker that was attested to be gone still has processes here. Nothing is granted "
            "until the node's agent has stopped them."};
  }
  if (host.awaits_agent) {
    return {
        Reason::NodeNotClean,
        "It has just come back. Nothing is granted until its agent finds it clean, or for 30 s."};
  }
  if (inventory.caveat && inventory.caveat->reason == Reason::GPUsUnhealthy)
    return *inventory.caveat;
  if (host.draining) {
    return {Reason::ChangePending,
            fmt::format("No GPU is granted until those now held are free. Then the binding {} and "
                        "its devices apply.",
                        name_of(inventory.binding))};
  }
  if (!departing.empty()) {
    return {
        Reason::ChangePending,
        fmt::format("GPU IDs {} are held, and leave the inventory once free.", departing.str())};
  }
  return inventory.caveat.value_or(Explanation{Reason::Ready, "It takes tasks."});
}

}  // namespace

void Host::recount(Inventory derived, const Ledger::Usage& usage, const Resources& others) {
  if (derived.features != inventory.features || derived.mixed != inventory.mixed)
    forget_properties();
  inventory = std::move(derived);
  total = {inventory.ids.gpus, inventory.ids.cores, node.allocatable};
  total.load.gpus = static_cast<std::int64_t>(total.gpus.size());

  Portion room = total;
  room.gpus -= inventory.taken;
  room.load -= others;
  attainable = free = room;
  fenced_by.reset();
  draining = false;
  if (!inventory.agent.empty() && !inventory.unclean) awaits_agent = false;
  held_unseen = resting || awaits_agent || inventory.unclean;
  yielding.clear();
  lowest_pod_priority.reset();
  for (const Hold* hold : usage) {
    const Grant& grant = hold->grant;
    Portion portion{grant.gpus | ids_now(grant, inventory), grant.cores, grant.load};
    // A slot counts wherever it is, but a device that has left takes nothing from the rest.
    if (!grant.devices.empty())
      portion.load.gpus = static_cast<std::int64_t>((portion.gpus & total.gpus).size());
    free -= portion;
    if (hold->stuck()) attainable -= portion;
    if (hold->reserved || hold->fenced) held_unseen = true;
    // Two such holds would otherwise wait for each other.
    if (hold->growing) attainable.load -= {0, grant.load.milli_cpus, grant.load.memory_bytes};
    if (hold->fenced) fenced_by = hold->task;
    if (hold->preemptible || hold->leaving) yielding.push_back(hold);
    if (hold->pod_priority && !(lowest_pod_priority && lowest_pod_priority < hold->pod_priority))
      lowest_pod_priority = hold->pod_priority;
    if (grant.load.gpus > 0 && !names_gpus_alike(grant, inventory)) draining = true;
  }
  spare = free;
  closed = fences_all_gpus(usage, inventory.agent) || draining || inventory.unclean;
  if (closed) attainable.gpus = free.gpus = {};
  if (inventory.unclean) attainable = free = {};
  if (awaits_agent) free = {};
  if (resting) free.gpus = {};
  attainable = usable(std::move(attainable));
  free = usable(std::move(free));
}

const rv1::PropertyNames& Host::properties() const {
  if (!properties_) properties_ = properties_of(node, inventory);
  return *properties_;
}

InventoryStatus report(const Host* host, const Ledger::Usage& usage, rv1::Id rank) {
  InventoryStatus status{.rank = rank};
  if (host) {
    status.binding = host->inventory.binding;
    status.total = host->inventory.ids;
    status.devices = host->inventory.devices;
  }

  const rv1::IdSet listed = status.total.gpus;
  for (const Hold* hold : usage) {
    const Grant& grant = hold->grant;
    for (Ids* ids : {&status.total, hold->fenced ? &status.fenced : &status.held}) {
      ids->gpus |= grant.gpus;
      ids->cores |= grant.cores;
    }
    if (grant.load.gpus > 0) status.binding = grant.binding;
  }
  if (fences_all_gpus(usage, host ? host->inventory.agent : ""))
    status.fenced.gpus |= status.total.gpus - status.held.gpus;

  if (!host) {
    status.state = {Reason::NodeMissing, "There is no Node of this name. What it held stays held."};
    return status;
  }
  // An empty Rv1 set has no rank to carry them.
  if (status.total != Ids{}) status.properties = properties_of(host->node, host->inventory);
  status.state = state_of(*host, status.total.gpus - listed);
  if (host->node.ready && !host->node.cordoned) {
    const Portion& free = host->free;
    status.free = {free.gpus.lowest(static_cast<std::size_t>(free.load.gpus)), free.cores};
  }
  return status;
}

}  // namespace taskworker
