#include "core/capacity/volumes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/index.hpp"
#include "core/model/wording.hpp"

namespace taskworker {

std::optional<Explanation> Volumes::restrict(const Task& task, SchedulingSpec& needs) const {
  for (const std::string& name : task.spec->volume_claims) {
    const VolumeClaim* claim = lookup(claims, task.ref.ns + "/" + name);
    if (!claim) {
      return Explanation{Reason::VolumeMissing,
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
  return task.spec->staging ? lookup(claims, task.ref.ns + "/" + *task.spec->staging) : nullptr;
}

std::vector<Uid> Volumes::discarded_states(const Task& task,
                                           const std::set<CreationOrder>& failed) const {
  constexpr std::size_t kMostOfEach = 32;
  std::vector<Uid> tasks;
  for (auto each = failed.rbegin(); each != failed.rend() && tasks.size() < kMostOfEach; ++each) {
    tasks.push_back(each->task);
  }
  const VolumeClaim* claim = staging_claim(task);
  if (!claim) return tasks;
  for (auto each = claim->discarded.rbegin(); each != claim->discarded.rend(); ++each) {
    const bool is_new =
        each->owner == task.spec->owner && std::ranges::count(tasks, each->task) == 0;
    if (is_new && tasks.size() < 2 * kMostOfEach) tasks.push_back(each->task);
  }
  return tasks;
}

}  // namespace taskworker
