// What NVIDIA's GPU feature discovery says in a node's labels.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/model/node.hpp"
#include "core/rv1/constraint.hpp"

namespace taskworker {

inline constexpr std::string_view kGpuMemoryLabel = "nvidia.com/gpu.memory";

// In MiB, or 0 if unknown.
std::int64_t labelled_gpu_memory(const Node& node);

// The sign that the node's GPUs are time-sliced or shared through MPS, if there is one.
std::optional<std::string> sign_of_sharing(const Node& node);

// The product and the family.
void add_labelled_features(const Node& node, rv1::PropertyNames& features);

// "NVIDIA A100-SXM4-80GB" gives nvidia-a100-sxm4-80gb, and a100, sxm4 and 80gb.
void add_product_features(std::string_view product, rv1::PropertyNames& features);

}  // namespace taskworker
