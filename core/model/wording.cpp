#include "core/model/wording.hpp"

#include <fmt/core.h>

#include <charconv>
#include <vector>

#include "core/model/task.hpp"

namespace taskworker {

std::optional<std::int64_t> whole_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_cpus(std::int64_t milli_cpus) {
  if (milli_cpus % 1000 == 0) return counted(milli_cpus / 1000, "CPU");
  return fmt::format("{} CPUs", static_cast<double>(milli_cpus) / 1000);
}

std::string describe_memory(std::int64_t bytes) {
  constexpr std::int64_t kMi = 1 << 20;
  constexpr std::int64_t kGi = 1 << 30;
  if (bytes < kGi) return fmt::format("{}Mi", (bytes + kMi - 1) / kMi);
  if (bytes % kGi == 0) return fmt::format("{}Gi", bytes / kGi);
  return fmt::format("{:.1f}Gi", static_cast<double>(bytes) / kGi);
}

std::string describe_amount(const std::string& resource, std::int64_t amount) {
  const bool in_bytes = resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  return fmt::format("{} of {}", in_bytes ? describe_memory(amount) : std::to_string(amount),
                     resource);
}

std::string describe(const Resources& load) {
  std::vector<std::string> parts;
  if (load.gpus > 0) parts.push_back(counted(load.gpus, "GPU"));
  if (load.milli_cpus > 0) parts.push_back(describe_cpus(load.milli_cpus));
  if (load.memory_bytes > 0) parts.push_back(describe_memory(load.memory_bytes) + " of memory");
  for (const auto& [name, amount] : load.other) parts.push_back(describe_amount(name, amount));
  if (parts.empty()) return "room for one pod";

  std::string text = parts.front();
  for (std::size_t index = 1; index < parts.size(); ++index) {
    text += (index + 1 == parts.size() ? " and " : ", ") + parts[index];
  }
  return text;
}

std::string describe(const Grant& grant) {
  if (grant.gpus.empty() && (grant.node.empty() || grant.load.gpus > 0)) {
    return describe(grant.load) + ", placed by Kubernetes";
  }
  if (grant.gpus.empty()) return fmt::format("node {}, with no GPU", grant.node);
  return fmt::format("{} {} on node {}", grant.gpus.size() == 1 ? "GPU" : "GPUs", grant.gpus.str(),
                     grant.node);
}

std::string describe(const Allocation& allocation) {
  if (allocation.peers.empty()) return describe(allocation.grant);
  return fmt::format("{}, and as much on {}", describe(allocation.grant),
                     counted(std::ssize(allocation.peers), "more node"));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 600;
  if (text.size() <= kLongest) return std::string(text);
  std::size_t end = kLongest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80U) --end;
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace taskworker
