#include "core/scheduler/fenced_nodes.hpp"

#include <algorithm>

namespace taskworker {
namespace {

constexpr std::size_t kMostNodesAvoided = 100;

}  // namespace

std::vector<std::string> nodes_to_avoid(const Grant& grant, const Ledger& ledger) {
  if (!grant.node.empty() || grant.load.gpus == 0) return {};
  return ledger.nodes_with_fenced_gpus(kMostNodesAvoided);
}

std::vector<std::string> nodes_that_mislabel_memory(const Grant& grant, const SchedulingSpec& needs,
                                                    const Fleet& fleet) {
  std::vector<std::string> nodes;
  if (!grant.node.empty() || needs.demand.gpu_memory_mib == 0) return nodes;
  for (const auto& [name, host] : fleet.hosts()) {
    if (host.inventory.mixed) nodes.push_back(name);
  }
  return nodes;
}

bool overtaken_by_fence(const Grant& grant, const Ledger& ledger) {
  return !grant.node.empty() && grant.load.gpus > 0 && ledger.has_fences() &&
         fences_all_gpus(ledger.usage(grant.node), grant.agent);
}

std::optional<std::string> reason_to_replace(const Pod& pod, const Grant& grant,
                                             const Ledger& ledger) {
  if (!pod.node.empty()) return std::nullopt;
  if (overtaken_by_fence(grant, ledger)) {
    return "Its node was fenced before the pod got there, so another takes its place.";
  }

  const auto avoided = [&](const std::string& node) {
    return std::ranges::count(pod.avoided_nodes, node) > 0;
  };
  if (pod.gated && !std::ranges::all_of(nodes_to_avoid(grant, ledger), avoided)) {
    return "The pod does not keep off a node that has just been fenced, so another takes its "
           "place.";
  }
  if (!pod.unschedulable || pod.avoided_nodes.empty()) return std::nullopt;
  const auto fenced = ledger.nodes_with_fenced_gpus(ledger.size());
  const auto still_fenced = [&](const std::string& node) {
    return std::ranges::binary_search(fenced, node);
  };
  if (std::ranges::all_of(pod.avoided_nodes, still_fenced)) return std::nullopt;
  return "The pod keeps off a node whose fence has ended, so another takes its place.";
}

}  // namespace taskworker
