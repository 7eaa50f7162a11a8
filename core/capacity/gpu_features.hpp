// What a node's labels say of its GPUs: those of NVIDIA's feature discovery, or else a cloud's.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/node.hpp"
#include "core/rv1/constraint.hpp"

namespace taskworker {

inline constexpr std::string_view kGpuMemoryLabel = "nvidia.com/gpu.memory";
inline constexpr std::string_view kGkeAcceleratorLabel = "cloud.google.com/gke-accelerator";
inline constexpr std::string_view kGkePartitionLabel = "cloud.google.com/gke-gpu-partition-size";

struct GpuDescription {
  std::int64_t memory_mib = 0;  // 0 if unknown.
  rv1::PropertyNames features;  // The product and the family.
};

GpuDescription describe_labelled_gpus(const Node& node);

// Feature discovery describes one model of several, and counts only those. `gpus` is how many the
// node is known to have, beyond what it advertises.
bool has_undescribed_gpus(const Node& node, std::int64_t gpus);

// Whether the label is among those that describe that one model.
bool describes_a_model(std::string_view key);

// The sign that the node's GPUs are time-sliced or shared through MPS, if there is one.
std::optional<std::string> sign_of_sharing(const Node& node);

// "NVIDIA A100-SXM4-80GB" gives nvidia-a100-sxm4-80gb, and a100, sxm4 and 80gb. A MIG slice has its
// own size in place of the card's.
rv1::PropertyNames product_features(std::string_view product);

// The values of kGkeAcceleratorLabel whose GPUs have at least this much memory.
std::vector<std::string> gke_accelerators_with(std::int64_t memory_mib);

}  // namespace taskworker
