#include "core/capacity/gpu_features.hpp"

#include <fmt/core.h>

#include <cctype>

#include "core/model/index.hpp"
#include "core/model/wording.hpp"

namespace taskworker {
namespace {

std::string_view label(const Node& node, std::string_view key) {
  const std::string* value = lookup(node.labels, key);
  return value ? std::string_view(*value) : std::string_view();
}

std::int64_t numeric_label(const Node& node, std::string_view key) {
  return whole_number(label(node, key)).value_or(0);
}

}  // namespace

std::int64_t labelled_gpu_memory(const Node& node) { return numeric_label(node, kGpuMemoryLabel); }

std::optional<std::string> sign_of_sharing(const Node& node) {
  if (const auto replicas = numeric_label(node, "nvidia.com/gpu.replicas"); replicas > 1) {
    return fmt::format("nvidia.com/gpu.replicas is {}", replicas);
  }
  const std::string_view strategy = label(node, "nvidia.com/gpu.sharing-strategy");
  if (!strategy.empty() && strategy != "none") {
    return fmt::format("nvidia.com/gpu.sharing-strategy is {}", strategy);
  }
  if (label(node, "nvidia.com/gpu.product").ends_with("-SHARED")) {
    return "nvidia.com/gpu.product ends in -SHARED";
  }
  const auto count = numeric_label(node, "nvidia.com/gpu.count");
  if (count <= 0 || node.allocatable.gpus <= count) return std::nullopt;
  return fmt::format("it advertises {}, but nvidia.com/gpu.count is {}", node.allocatable.gpus,
                     count);
}

void add_labelled_features(const Node& node, rv1::PropertyNames& features) {
  add_product_features(label(node, "nvidia.com/gpu.product"), features);
  if (const auto family = label(node, "nvidia.com/gpu.family"); !family.empty()) {
    features.emplace(family);
  }
}

void add_product_features(std::string_view product, rv1::PropertyNames& features) {
  std::string whole;
  std::string word;
  const auto end_word = [&] {
    if (word.empty()) return;
    whole += (whole.empty() ? "" : "-") + word;
    if (word != "nvidia") features.insert(word);
    word.clear();
  };
  for (const char each : product) {
    const auto byte = static_cast<unsigned char>(each);
    if (std::isalnum(byte) != 0 || each == '.') {
      word += static_cast<char>(std::tolower(byte));
    } else {
      end_word();
    }
  }
  end_word();
  if (!whole.empty()) features.insert(whole);
}

}  // namespace taskworker
