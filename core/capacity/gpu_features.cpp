#include "core/capacity/gpu_features.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/model/index.hpp"
#include "core/model/spelling.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

struct Model {
  std::string_view product;
  std::int64_t memory_mib;  // As the driver reports it, which is less than the name says.
  std::string_view on_gke;
  std::string_view on_aws;    // An instance type up to its dot.
  std::string_view on_azure;  // The end of a size's name.
};

constexpr std::array<Model, 15> kModels{{
    {"Tesla P4", 7680, "nvidia-tesla-p4"},
    {"Tesla T4", 15360, "nvidia-tesla-t4", "g4dn", "_t4_v3"},
    {"Tesla P100", 16384, "nvidia-tesla-p100"},
    {"Tesla V100", 16384, "nvidia-tesla-v100", "p3"},
    {"A10G", 23028, "", "g5"},
    {"L4", 23034, "nvidia-l4", "g6"},
    {"A100 40GB", 40960, "nvidia-tesla-a100", "p4d"},
    {"L40S", 46068, "", "g6e"},
    {"H100 80GB", 81559, "nvidia-h100-80gb", "p5", "isr_h100_v5"},
    {"H100 80GB", 81559, "nvidia-h100-mega-80gb"},
    {"A100 80GB", 81920, "nvidia-a100-80gb", "p4de", "_a100_v4"},
    {"H100 NVL", 95830, "", "", "ds_h100_v5"},
    {"H200", 143771, "nvidia-h200-141gb", "p5e", "_h200_v5"},
    {"H200", 143771, "", "p5en"},
    {"B200", 183359, "nvidia-b200", "p6-b200"},
}};

std::string_view label(const Node& node, std::string_view key) {
  const std::string* value = lookup(node.labels, key);
  return value ? std::string_view(*value) : std::string_view();
}

std::int64_t numeric_label(const Node& node, std::string_view key) {
  return whole_number(label(node, key)).value_or(0);
}

const Model* cloud_model(const Node& node) {
  // More than any such machine has means slices, which its type says nothing of.
  constexpr std::int64_t kMostGpus = 8;
  const bool whole = node.gpu_capacity <= kMostGpus &&
                     !node.labels.contains("kubernetes.azure.com/gpu-instance-profile");
  const std::string_view accelerator = label(node, kGkeAcceleratorLabel);
  const std::string type = lower_case(label(node, "node.kubernetes.io/instance-type"));
  const auto* found = std::ranges::find_if(kModels, [&](const Model& model) {
    if (!accelerator.empty() || type.empty())
      return !model.on_gke.empty() && model.on_gke == accelerator;
    return whole && (type.substr(0, type.find('.')) == model.on_aws ||
                     (!model.on_azure.empty() && type.ends_with(model.on_azure)));
  });
  return found == kModels.end() ? nullptr : found;
}

GpuDescription describe_by_cloud(const Node& node) {
  const Model* model = cloud_model(node);
  if (!model) return {};
  const std::string_view slice = label(node, kGkePartitionLabel);  // Such as 3g.40gb.
  if (slice.empty()) return {model->memory_mib, product_features(model->product)};
  constexpr std::int64_t kLeastMibInSliceGb = 900;
  const std::string_view size = slice.substr(slice.find('.') + 1);
  return {whole_number(size.substr(0, size.find("gb"))).value_or(0) * kLeastMibInSliceGb,
          product_features(fmt::format("{} MIG {}", model->product, slice))};
}

}  // namespace

GpuDescription describe_labelled_gpus(const Node& node) {
  GpuDescription described{numeric_label(node, kGpuMemoryLabel),
                           product_features(label(node, "nvidia.com/gpu.product"))};
  if (const auto family = label(node, "nvidia.com/gpu.family"); !family.empty()) {
    described.features.emplace(family);
  }
  return described.memory_mib > 0 || !described.features.empty() ? described
                                                                 : describe_by_cloud(node);
}

bool has_undescribed_gpus(const Node& node, std::int64_t gpus) {
  const auto count = numeric_label(node, "nvidia.com/gpu.count");
  return count > 0 && std::max({gpus, node.gpu_capacity, node.allocatable.gpus}) > count;
}

bool describes_a_model(std::string_view key) {
  return key == "nvidia.com/gpu.product" || key == "nvidia.com/gpu.family" ||
         key == kGpuMemoryLabel || key.starts_with("nvidia.com/gpu.compute.");
}

std::optional<std::string> sign_of_sharing(const Node& node) {
  constexpr std::string_view kReplicas = "nvidia.com/gpu.replicas";
  constexpr std::string_view kStrategy = "nvidia.com/gpu.sharing-strategy";
  for (const std::string_view key :
       {kReplicas, std::string_view("cloud.google.com/gke-max-shared-clients-per-gpu")}) {
    if (numeric_label(node, key) > 1) return fmt::format("{} is {}", key, label(node, key));
  }
  for (const std::string_view key :
       {kStrategy, std::string_view("cloud.google.com/gke-gpu-sharing-strategy")}) {
    const std::string_view strategy = label(node, key);
    if (!strategy.empty() && strategy != "none") return fmt::format("{} is {}", key, strategy);
  }
  if (label(node, "nvidia.com/gpu.product").ends_with("-SHARED")) {
    return "nvidia.com/gpu.product ends in -SHARED";
  }
  // Where labels rule out sharing, the rest are GPUs of another model.
  const bool ruled_out = node.labels.contains(kReplicas) || node.labels.contains(kStrategy);
  const auto count = numeric_label(node, "nvidia.com/gpu.count");
  if (ruled_out || count <= 0 || node.allocatable.gpus <= count) return std::nullopt;
  return fmt::format("it advertises {}, but nvidia.com/gpu.count is {}", node.allocatable.gpus,
                     count);
}

rv1::PropertyNames product_features(std::string_view product) {
  rv1::PropertyNames features;
  std::string whole;
  std::string word;
  for (const char each : lower_case(product) + ' ') {
    if (std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '.') {
      word += each;
      continue;
    }
    if (word.empty()) continue;
    if (whole.ends_with("-mig")) {
      std::erase_if(features, [](const std::string& name) { return name.ends_with("gb"); });
      features.insert(word.substr(word.find('.') + 1));
    }
    whole += (whole.empty() ? "" : "-") + word;
    if (word != "nvidia") features.insert(word);
    word.clear();
  }
  if (!whole.empty()) features.insert(whole);
  return features;
}

std::vector<std::string> gke_accelerators_with(std::int64_t memory_mib) {
  std::vector<std::string> names;
  for (const Model& model : kModels) {
    if (!model.on_gke.empty() && model.memory_mib >= memory_mib) names.emplace_back(model.on_gke);
  }
  return names;
}

}  // namespace taskworker
