#include "core/scheduler/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/capacity/gpu_features.hpp"
#include "core/model/wording.hpp"
#include "core/scheduler/placement.hpp"

namespace taskworker {
namespace {

// Nodes that were ruled out for one cause.
struct Group {
  std::int64_t nodes = 0;
  const Host* example = nullptr;
  Resources largest;
  std::int64_t gpu_memory_mib = 0;
  std::int64_t most_of_other = 0;

  void add(const Host& host, const std::string& other) {
    if (nodes++ == 0) example = &host;
    most_of_other = std::max(most_of_other, host.total.load.amount_of(other));
    Resources total = host.total.load;
    total.milli_cpus =
        std::min(total.milli_cpus, static_cast<std::int64_t>(host.total.cores.size()) * 1000);
    const auto& sizes = host.inventory.by_memory;
    if (!sizes.empty()) gpu_memory_mib = std::max(gpu_memory_mib, sizes.rbegin()->first);
    largest = {std::max(largest.gpus, total.gpus), std::max(largest.milli_cpus, total.milli_cpus),
               std::max(largest.memory_bytes, total.memory_bytes)};
  }
};

// With the selector or the resource in question, if any.
using Cause = std::pair<Misfit, std::string>;

Cause cause_on(const Host& host, const SchedulingSpec& needs) {
  const Misfit kind = misfit(host, needs);
  if (kind == Misfit::Selector) return {kind, unmatched_selector(host.node, needs)->origin};
  if (kind == Misfit::OtherResource) return {kind, *needs.load.lacking_in(host.total.load)};
  return {kind, kind == Misfit::GpuMemory && host.inventory.mixed ? "mixed" : ""};
}

std::string describe(const SchedulingSpec& needs) {
  const std::int64_t memory = needs.demand.gpu_memory_mib;
  return describe(needs.load) +
         (memory > 0 ? fmt::format(", with {} MiB on each GPU", memory) : "") +
         (needs.nodes > 1 ? fmt::format(", on each of {} nodes", needs.nodes) : "") +
         (needs.topology_key.empty() ? "" : " with one value of " + needs.topology_key);
}

std::string spell_out(const Cause& cause, const Group& group, const SchedulingSpec& needs) {
  const Node& node = group.example->node;
  switch (cause.first) {
    case Misfit::Selector: return "ruled out by " + cause.second;
    case Misfit::Topology: return "without the label " + needs.topology_key;
    case Misfit::Constraints: return "ruled out by spec.constraints";
    case Misfit::InvalidInventory: return "with an invalid NodeInventory, such as " + node.name;
    case Misfit::UnhealthyGpus: return "with GPUs that are unhealthy, such as " + node.name;
    case Misfit::GpuMemory:
      if (group.gpu_memory_mib == 0 && group.example->inventory.mixed) {
        return "with GPUs of several models, whose memory cannot be vouched for";
      }
      if (group.gpu_memory_mib == 0) {
        return fmt::format("with unknown GPU memory (no label {})", kGpuMemoryLabel);
      }
      return fmt::format("with too few GPUs that large (the largest has {} MiB)",
                         group.gpu_memory_mib);
    case Misfit::Gpus: return "with at most " + counted(group.largest.gpus, "GPU");
    case Misfit::Cpus: return "with at most " + describe_cpus(group.largest.milli_cpus);
    case Misfit::Memory: return "with at most " + describe_memory(group.largest.memory_bytes);
    case Misfit::OtherResource:
      return "with at most " + describe_amount(cause.second, group.most_of_other);
    case Misfit::NotReady: return "not ready";
    case Misfit::Cordoned: return "cordoned";
    case Misfit::Tainted: return "with the taint " + untolerated_taint(node, needs)->key;
    case Misfit::None: break;
  }
  return "that would fit";
}

Explanation fits_nowhere(const std::map<Cause, Group>& groups, const SchedulingSpec& needs) {
  std::string causes;
  std::string_view advice = needs.nodes == 1
                                ? "It waits for a node that can; or submit it again asking for less"
                                : "It waits for more; or submit it again asking for less";
  for (const auto& [cause, group] : groups) {
    causes += fmt::format("{}{} {}", causes.empty() ? "" : "; ", counted(group.nodes, "node"),
                          spell_out(cause, group, needs));
    if (cause.first == Misfit::UnhealthyGpus) {
      advice = "It waits for those to recover; its NodeInventory says what is wrong";
    }
    if (cause.second == kRecentRefusal) advice = "It will try again";
  }
  return {
      Reason::FitsNowhere,
      fmt::format("{} can fit {}: {}. {}.", needs.nodes == 1 ? "No node" : "Too few nodes",
                  describe(needs), causes.empty() ? "the cluster has no nodes" : causes, advice)};
}

}  // namespace

Explanation explain_busy(const SchedulingSpec& needs) {
  return {Reason::Busy,
          fmt::format("Waiting for {}. The nodes that fit are busy, or kept for tasks "
                      "further up the queue.",
                      describe(needs))};
}

Explanation explain_limit(const GpuShare& share, const SchedulingSpec& needs, bool attainable) {
  const std::string limit = fmt::format("Namespace {} may hold {} at once", share.ns,
                                        counted(share.limit.value(), "GPU"));
  if (attainable) {
    return {Reason::NamespaceLimit,
            fmt::format("Waiting for {}. {}, and its tasks ask for more, so they take turns.",
                        describe(needs), limit)};
  }
  return {Reason::OverNamespaceLimit,
          fmt::format("{}, its fenced and Resident workers' included, which leaves fewer than "
                      "the {} that this task needs. Ask for less, or ask an administrator to raise "
                      "spec.limit of GPUShare {}.",
                      limit, needs.all_gpus(), share.ns)};
}

Wait explain_no_room(const Fleet& fleet, const SchedulingSpec& needs) {
  struct Domain {
    int fitting = 0;
    int large_enough = 0;
    const Host* fenced = nullptr;
  };
  std::map<Cause, Group> groups;
  std::map<std::string, Domain> domains;  // By the value of the topology key.
  bool enough_fit = false;
  for (const auto& [name, host] : fleet.hosts()) {
    const Cause cause = cause_on(host, needs);
    const Misfit kind = cause.first;
    groups[cause].add(host, cause.second);
    if (kind != Misfit::None && kind < Misfit::NotReady) continue;
    const std::string* value = lookup(host.node.labels, needs.topology_key);
    Domain& domain = domains[value ? *value : ""];
    if (kind == Misfit::None && ++domain.fitting == needs.nodes) enough_fit = true;
    if (host.fenced_by && !domain.fenced) domain.fenced = &host;
    if (++domain.large_enough >= needs.nodes && domain.fenced) {
      return {{Reason::GPUsFenced,
               fmt::format("Waiting for {}. Node {} would fit, but is fenced until TaskWorker {} "
                           "settles; its status says how to end the fence.",
                           describe(needs), domain.fenced->node.name,
                           domain.fenced->fenced_by->path())},
              domain.fenced->fenced_by->path()};
    }
  }
  if (!enough_fit) return fits_nowhere(groups, needs);
  return {Reason::Busy,
          fmt::format("Waiting for {}. On the nodes that fit, other pods, Resident workers "
                      "or a pending inventory change leave too little.",
                      describe(needs))};
}

}  // namespace taskworker
