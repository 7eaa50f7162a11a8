#include "core/capacity/devices.hpp"

#include <algorithm>

namespace taskworker {

DeviceDirectory::Nodes DeviceDirectory::put(DeviceSlice slice) {
  Nodes nodes = remove_slice(slice.name);
  nodes.insert(slice.node);
  slices_on_node_.insert(slice.node, slice.name);
  slices_in_pool_.insert(slice.pool, slice.name);
  const std::string name = slice.name;
  slices_.emplace(name, std::move(slice));
  return nodes;
}

DeviceDirectory::Nodes DeviceDirectory::remove_slice(const std::string& name) {
  const auto removed = slices_.extract(name);
  if (!removed) return {};
  const DeviceSlice& slice = removed.mapped();
  slices_on_node_.erase(slice.node, slice.name);
  slices_in_pool_.erase(slice.pool, slice.name);
  return {slice.node};
}

DeviceDirectory::Nodes DeviceDirectory::put(DeviceClaim claim) {
  const Uid uid = claim.uid;
  Nodes nodes = remove_claim(uid);
  add_nodes_of(claim, nodes);
  for (const auto& gpu : claim.gpus) claims_on_gpu_.insert(gpu, uid);
  claims_.emplace(uid, std::move(claim));
  return nodes;
}

DeviceDirectory::Nodes DeviceDirectory::remove_claim(const Uid& uid) {
  Nodes nodes;
  if (const auto removed = claims_.extract(uid)) {
    add_nodes_of(removed.mapped(), nodes);
    for (const auto& gpu : removed.mapped().gpus) claims_on_gpu_.erase(gpu, removed.key());
  }
  return nodes;
}

void DeviceDirectory::retain_for(const Uid& pod) {
  for (const auto& [uid, claim] : claims_) {
    if (std::ranges::count(claim.pods, pod) == 0) continue;
    for (const auto& gpu : claim.gpus) retained_.emplace(pod, gpu);
  }
}

void DeviceDirectory::let_go_of(const Uid& pod) { retained_.erase(pod); }

std::vector<PublishedGpu> DeviceDirectory::gpus_on(const std::string& node) const {
  std::vector<PublishedGpu> gpus;
  for (const std::string& name : slices_on_node_[node]) {
    const DeviceSlice& slice = slices_.at(name);
    if (outdated(slice)) continue;
    for (const PublishedGpu& gpu : slice.gpus) {
      if (std::ranges::find(gpus, gpu.uuid, &PublishedGpu::uuid) != gpus.end()) continue;
      const std::pair device{slice.pool, gpu.name};
      gpus.emplace_back(gpu).taken =
          std::ranges::any_of(retained_, [&](const auto& each) { return each.second == device; }) ||
          std::ranges::any_of(claims_on_gpu_[device], [&](const Uid& claim) {
            return std::ranges::count(claims_.at(claim).granted, gpu.uuid) == 0;
          });
    }
  }
  return gpus;
}

void DeviceDirectory::add_nodes_of(const DeviceClaim& claim, Nodes& nodes) const {
  for (const auto& [pool, gpu] : claim.gpus) {
    for (const std::string& slice : slices_in_pool_[pool]) nodes.insert(slices_.at(slice).node);
  }
}

bool DeviceDirectory::outdated(const DeviceSlice& slice) const {
  return std::ranges::any_of(slices_in_pool_[slice.pool], [&](const std::string& name) {
    return slices_.at(name).generation > slice.generation;
  });
}

}  // namespace taskworker
