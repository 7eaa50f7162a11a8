#include "core/volumes.hpp"

#include <fmt/core.h>

#include "core/index.hpp"
#include "core/wording.hpp"

namespace taskworker {

std::optional<Explanation> Volumes::restrict(const Task& task, Needs& needs) const {
  for (const std::string& name : task.work->volume_claims) {
    const VolumeClaim* claim = lookup(claims, task.ref.ns + "/" + name);
    if (!claim) {
      return Explanation{"VolumeMissing",
                         fmt::format("Waiting for PersistentVolumeClaim {}: create it in "
                                     "namespace {}.",
                                     excerpt(name), task.ref.ns)};
    }
    const Volume* volume = lookup(volumes, claim->volume);
    if (volume && !volume->reachable_from.empty()) {
      needs.selectors.push_back({"the volume of claim " + name, volume->reachable_from});
    }
  }
  return std::nullopt;
}

const VolumeClaim* Volumes::staging_claim(const Task& task) const {
  return task.work->staging ? lookup(claims, task.ref.ns + "/" + *task.work->staging) : nullptr;
}

}  // namespace taskworker
