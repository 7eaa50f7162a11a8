#include "core/capacity/volumes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/index.hpp"
#include "core/model/wording.hpp"

namespace taskworker {

std::optional<Explanation> Volumes::restrict(const Task& task, const Fleet& fleet,
                                             SchedulingSpec& needs) const {
  for (const std::string& name : task.spec->volume_claims) {
    const auto wait = [&](std::string_view why) {
      return Explanation{
          Reason::VolumeMissing,
          fmt::format("Waiting for PersistentVolumeClaim {}: {}.", excerpt(name), why)};
    };
    const std::string path = task.ref.ns + "/" + name;
    const VolumeClaim* claim = lookup(claims, path);
    if (!claim) return wait("create it in namespace " + task.ref.ns);
    const std::string origin = "the volume of claim " + name;
    if (!claim->selected_node.empty()) {
      needs.selectors.push_back(NodeSelector::only(origin, {claim->selected_node}));
    }

    const Volume* volume = lookup(volumes, claim->volume);
    if (!volume) continue;
    if (!volume->reachable_from.empty())
      needs.selectors.push_back({origin, volume->reachable_from});
    // kube-scheduler does not check this, and the pod would wait for ever to attach it.
    if (!volume->one_node_at_a_time) continue;
    if (needs.nodes > 1) return wait("it is ReadWriteOnce, and several nodes need ReadWriteMany");
    if (const auto nodes = fleet.nodes_mounting(path); !nodes.empty()) {
      needs.selectors.push_back(NodeSelector::only(
          fmt::format("claim {}, which is ReadWriteOnce and in use on {}", name, nodes.front()),
          nodes));
    }
  }
  return std::nullopt;
}

bool Volumes::one_node_at_a_time(const std::string& claim) const {
  const VolumeClaim* found = lookup(claims, claim);
  const Volume* volume = found ? lookup(volumes, found->volume) : nullptr;
  return volume && volume->one_node_at_a_time;
}

bool Volumes::on_its_way(const std::string& claim) const {
  const VolumeClaim* found = lookup(claims, claim);
  return !found || found->provisioning;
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
