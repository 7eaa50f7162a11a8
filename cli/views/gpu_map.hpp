// What `top` shows.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "api/json.hpp"
#include "cli/output/terminal.hpp"
#include "cli/views/holders.hpp"
#include "cli/views/tenants.hpp"

namespace taskworker::cli {

// The four sets do not overlap. A GPU that is in none of them is not the node's.
struct NodeUse {
  std::string name;   // Empty for the holders that Kubernetes has not placed yet.
  std::string state;  // Empty without its inventory.
  std::string message;
  rv1::IdSet free;
  rv1::IdSet held;
  rv1::IdSet fenced;
  rv1::IdSet unavailable;  // Other pods have them, or the node takes no tasks.
  std::vector<Holder> holders;
};

struct GpuMap {
  std::vector<NodeUse> nodes;
  std::vector<Tenant> tenants;
  std::vector<Task> queue;
  bool queue_in_order = true;  // False if some of it may take turns by recent use.
  std::size_t workers_without_gpus = 0;
};

// Inventories are written some seconds late, so where a holder is in sight its word counts.
GpuMap map_gpus(const Survey& survey);

struct Screen {
  Palette palette;
  Time now;
  std::optional<std::size_t> rows;  // With too few, every table is cut short.
};

std::vector<std::string> draw(const GpuMap& map, const Screen& screen);
api::Json encode_gpu_map(const GpuMap& map);

}  // namespace taskworker::cli
