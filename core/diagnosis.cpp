#include "core/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/placement.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

// Nodes that were ruled out for one cause.
struct Group {
  std::int64_t nodes = 0;
  const Host* example = nullptr;
  Load largest;

  void add(const Host& host) {
    if (nodes++ == 0) example = &host;
    const Load& total = host.total.load;
    largest = {std::max(largest.gpus, total.gpus), std::max(largest.milli_cpus, total.milli_cpus),
               std::max(largest.memory_bytes, total.memory_bytes)};
  }
};

std::string cause_of(Misfit kind, const Group& group, const Needs& needs) {
  const Node& node = group.example->node;
  switch (kind) {
    case Misfit::Selector: return "ruled out by " + unmatched_selector(node, needs)->origin;
    case Misfit::Gpus: return "with at most " + counted(group.largest.gpus, "GPU");
    case Misfit::Cpus: return "with at most " + describe_cpus(group.largest.milli_cpus);
    case Misfit::Memory: return "with at most " + describe_memory(group.largest.memory_bytes);
    case Misfit::NotReady: return "not ready";
    case Misfit::Cordoned: return "cordoned";
    case Misfit::Tainted: return "with the taint " + untolerated_taint(node, needs)->key;
    case Misfit::None: break;
  }
  return "taken";
}

Explanation fits_nowhere(const std::map<Misfit, Group>& groups, const Needs& needs) {
  std::string causes;
  for (const auto& [kind, group] : groups) {
    causes += fmt::format("{}{} {}", causes.empty() ? "" : "; ", counted(group.nodes, "node"),
                          cause_of(kind, group, needs));
  }
  return {"FitsNowhere",
          fmt::format("No node can fit {}: {}. It waits for a node that can; or submit it again "
                      "asking for less.",
                      describe(needs.load), causes.empty() ? "the cluster has no nodes" : causes)};
}

}  // namespace

Explanation explain_busy(const Needs& needs) {
  return {"Busy", fmt::format("Waiting for {}. The nodes that fit are busy, or kept for tasks "
                              "further up the queue.",
                              describe(needs.load))};
}

Explanation explain_no_room(const Fleet& fleet, const Needs& needs) {
  std::map<Misfit, Group> groups;
  for (const auto& [name, host] : fleet.hosts()) {
    const Misfit kind = misfit(host, needs);
    const bool large_enough = kind == Misfit::None || kind >= Misfit::NotReady;
    if (large_enough && host.fenced_by) {
      return {"GPUsFenced",
              fmt::format("Waiting for {}. Node {} would fit, but is fenced until TaskWorker {} "
                          "settles; its status says how to end the fence.",
                          describe(needs.load), name, host.fenced_by->path())};
    }
    groups[kind].add(host);
  }
  if (!groups.contains(Misfit::None)) return fits_nowhere(groups, needs);
  return {"Busy", fmt::format("Waiting for {}. Other pods leave too little on the nodes that fit.",
                              describe(needs.load))};
}

}  // namespace taskworker
