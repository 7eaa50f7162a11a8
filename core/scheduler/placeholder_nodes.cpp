#include "core/scheduler/placeholder_nodes.hpp"

#include <algorithm>

#include "core/scheduler/placement.hpp"

namespace taskworker {
namespace {

constexpr std::size_t kMostNodesNamed = 1000;

bool scheduler_may_take(const Node& node, const SchedulingSpec& pod) {
  return pod.load.fits_in(node.allocatable) && !unmatched_selector(node, pod) &&
         !untolerated_taint(node, pod);
}

void add_host_name(std::vector<std::string>& names, const Node& node) {
  if (names.size() == kMostNodesNamed) return;
  const std::string* name = lookup(node.labels, "kubernetes.io/hostname");
  names.push_back(name ? *name : node.name);
}

}  // namespace

void avoid_busy_nodes(const Fleet& fleet, const SchedulingSpec& pod, PlaceholderOptions& options) {
  const auto is_karpenters = [](const auto& entry) {
    return entry.second.node.labels.contains("karpenter.sh/nodepool");
  };
  if (std::ranges::any_of(fleet.hosts(), is_karpenters)) return;
  std::vector<std::string>& names = options.avoided;
  for (const auto& [name, host] : fleet.hosts()) {
    if (scheduler_may_take(host.node, pod)) add_host_name(names, host.node);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

PlaceholderOptions confine_placeholder(const Fleet& fleet, const SchedulingSpec& pod,
                                       const SchedulingSpec& needs, bool question) {
  PlaceholderOptions options{.question = question};
  bool by_count = true;
  for (const auto& [name, host] : fleet.hosts()) {
    const bool fits = misfit(host, needs) == Misfit::None;
    const bool room = fits && has_room_now(host, needs);
    if (room && question) {
      add_host_name(options.only, host.node);
      if (needs.load.gpus > 0 && host.inventory.binding != Binding::DevicePlugin) by_count = false;
      continue;
    }
    // Room that a waiting task has not got is kept for another.
    const bool plainly_busy = fits && !room && !host.held_unseen && !host.draining;
    if (!plainly_busy && scheduler_may_take(host.node, pod))
      add_host_name(options.avoided, host.node);
  }
  (by_count ? options.only : options.avoided).clear();
  std::ranges::sort(options.only);
  std::ranges::sort(options.avoided);
  return options;
}

}  // namespace taskworker
