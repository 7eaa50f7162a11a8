// What `top` shows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "api/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/views/holders.hpp"
#include "core/node_inventory.hpp"

namespace taskworker::cli {

// The four sets do not overlap. A GPU that is in none of them is not the node's.
struct NodeUse {
  std::string name;   // Empty for the holders that Kubernetes has not placed yet.
  std::string state;  // Empty without its inventory.
  rv1::IdSet free;
  rv1::IdSet held;
  rv1::IdSet fenced;
  rv1::IdSet unavailable;  // Other pods have them, or the node takes no tasks.
  std::vector<Holder> holders;
};

struct GpuMap {
  std::vector<NodeUse> nodes;
  std::vector<Task> queue;  // In the controller's order.
  std::size_t workers_without_gpus = 0;
};

// Inventories are written some seconds late, so where a holder is in sight its word counts.
GpuMap map_gpus(const std::vector<NodeInventory>& inventories, const Survey& survey);

// The tasks that wait for a grant: by priority, then by age.
std::vector<Task> queue_of(const std::vector<Task>& tasks);

struct Screen {
  Palette palette;
  Time now;
  std::optional<std::size_t> rows;  // With too few, the nodes and the queue are both cut short.
};

std::vector<std::string> draw(const GpuMap& map, const Screen& screen);
api::Json encode_gpu_map(const GpuMap& map);

}  // namespace taskworker::cli
