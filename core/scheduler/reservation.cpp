#include "core/scheduler/reservation.hpp"

#include <algorithm>

namespace taskworker {
namespace {

bool still_usable(const Grant& reserved, const Host& host) {
  const auto listed = [&](const Device& device) {
    return std::ranges::count(host.inventory.devices, device) > 0;
  };
  return (reserved.gpus - host.attainable.gpus).empty() &&
         reserved.load.gpus <= host.attainable.load.gpus &&
         std::ranges::all_of(reserved.devices, listed);
}

}  // namespace

std::optional<SchedulingSpec> needs_beyond(const Grant& reserved, SchedulingSpec needs,
                                           const Fleet& fleet) {
  const Host* host = lookup(fleet.hosts(), reserved.node);
  if (!host || !still_usable(reserved, *host)) return std::nullopt;
  const Resources more = needs.load - reserved.load;
  needs.load = {.milli_cpus = std::max<std::int64_t>(more.milli_cpus, 0),
                .memory_bytes = std::max<std::int64_t>(more.memory_bytes, 0),
                .other = more.other};
  if (!needs.load.fits_in(host->attainable.load)) return std::nullopt;
  needs.demand = {};
  needs.selectors.push_back(NodeSelector::only("the reservation", {reserved.node}));
  return needs;
}

Grant extended(Grant reserved, const Grant& more) {
  reserved.load += more.load;
  return reserved;
}

}  // namespace taskworker
