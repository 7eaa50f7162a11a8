#include "core/capacity/quota.hpp"

#include <fmt/core.h>

#include "core/model/wording.hpp"

namespace taskworker {

std::optional<Refusal> Quotas::check(const std::string& ns, const Resources& wanted,
                                     const Resources& reserved) const {
  const Resources limited{wanted.gpus, wanted.milli_cpus, wanted.memory_bytes, wanted.pods};
  for (auto entry = by_path.lower_bound(ns + "/"); entry != by_path.end(); ++entry) {
    const Quota& quota = entry->second;
    if (quota.ns != ns) break;
    if (limited.fits_in(quota.room - reserved)) continue;
    return Refusal{RefusalKind::OverQuota,
                   fmt::format("ResourceQuota {} has no room for {}, beside the namespace's "
                               "pods and reservations. Ask for less, or end one of those.",
                               quota.name, describe(wanted))};
  }
  return std::nullopt;
}

}  // namespace taskworker
