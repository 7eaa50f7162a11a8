#include "cli/views/gpu_map.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "cli/output/table.hpp"
#include "cli/views/queue_order.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

void add_holder(NodeUse& node, Holder holder) {
  // A pod's annotation can claim any number of them.
  const rv1::IdSet gpus = holder.grant.gpus.lowest(api::kMaxGpusOnNode);
  if (holder.phase == Phase::Fenced) {
    node.fenced |= gpus;
  } else {
    node.held |= gpus;
  }
  node.holders.push_back(std::move(holder));
}

void add_inventory(NodeUse& node, const InventoryStatus& status) {
  node.state = status.state.reason;
  node.message = status.state.message;
  rv1::IdSet rest = status.total.gpus.lowest(api::kMaxGpusOnNode) - node.held - node.fenced;
  for (const auto& [set, listed] :
       {std::pair{&node.fenced, &status.fenced}, std::pair{&node.held, &status.held},
        std::pair{&node.free, &status.free}}) {
    *set |= rest & listed->gpus;
    rest -= listed->gpus;
  }
  node.unavailable = rest;
}

api::Json encode_holder(const Holder& holder) {
  api::Json object{{"namespace", holder.task.ns},    {"name", holder.task.name},
                   {"owner", holder.owner},          {"phase", name_of(holder.phase)},
                   {"gpus", holder.grant.load.gpus}, {"ids", holder.grant.gpus.str()}};
  if (holder.member) object["member"] = *holder.member;
  api::put_time(object, "since", holder.since);
  return object;
}

}  // namespace

GpuMap map_gpus(const Survey& survey) {
  GpuMap map{.tenants = tally_tenants(survey), .queue = queue_of(survey)};
  const auto rivals = [&](const Task& a, const Task& b) { return take_turns(a, b, survey); };
  map.queue_in_order = std::ranges::adjacent_find(map.queue, rivals) == map.queue.end();
  std::map<std::string, NodeUse> nodes;
  for (Holder& holder : find_holders(survey)) {
    if (holder.grant.load.gpus == 0 && holder.phase != Phase::Fenced) {
      ++map.workers_without_gpus;
    } else {
      NodeUse& node = nodes[holder.grant.node];
      add_holder(node, std::move(holder));
    }
  }
  for (const auto& [name, uid, version, spec, status] : survey.inventories) {
    if (status && (!status->total.gpus.empty() || nodes.contains(name))) {
      add_inventory(nodes[name], *status);
    }
  }
  for (auto& [name, node] : nodes) {
    node.name = name;
    node.held -= node.fenced;
    std::ranges::sort(node.holders, {}, [](const Holder& holder) {
      const rv1::IdSet& gpus = holder.grant.gpus;
      return std::pair(gpus.empty() ? rv1::kMaxId : *gpus.begin(), holder.task.path());
    });
    map.nodes.push_back(std::move(node));
  }
  std::ranges::sort(map.nodes, {}, [](const NodeUse& node) { return natural_order(node.name); });
  return map;
}

api::Json encode_gpu_map(const GpuMap& map) {
  api::Json nodes = api::Json::array();
  for (const NodeUse& node : map.nodes) {
    api::Json holders = api::Json::array();
    for (const Holder& holder : node.holders) holders.push_back(encode_holder(holder));
    nodes.push_back({{"name", node.name},
                     {"state", node.state},
                     {"message", node.message},
                     {"free", node.free.str()},
                     {"held", node.held.str()},
                     {"fenced", node.fenced.str()},
                     {"unavailable", node.unavailable.str()},
                     {"holders", std::move(holders)}});
  }
  api::Json queue = api::Json::array();
  for (const Task& task : map.queue) {
    queue.push_back({{"namespace", task.ref.ns},
                     {"name", task.ref.name},
                     {"owner", task.spec->owner},
                     {"nodes", task.spec->needs.nodes},
                     {"gpus", task.status.requested_gpus},
                     {"priority", task.priority},
                     {"reason", task.status.why.reason},
                     {"since", format_instant(task.created_at)}});
  }
  api::Json shares = api::Json::array();
  for (const Tenant& tenant : map.tenants) shares.push_back(encode_tenant(tenant));
  return {{"nodes", std::move(nodes)},
          {"shares", std::move(shares)},
          {"queue", std::move(queue)},
          {"queueInOrder", map.queue_in_order}};
}

}  // namespace taskworker::cli
