#pragma once

#include <optional>
#include <set>
#include <string>

#include "tests/sim/model/stage.hpp"

namespace taskworker::sim {

// kube-scheduler, with its allocation of DRA devices.
class Scheduler {
 public:
  explicit Scheduler(Stage& stage);

  // Binds the pod or marks it unschedulable, if it waits for a node.
  void schedule(const Pod& pod);

  // The DRA devices on that node that some claim has.
  [[nodiscard]] std::set<std::string> allocated_on(const std::string& node) const;

  // Nodes that it refuses, for a reason that the controller cannot see.
  std::set<std::string> refused_nodes;

 private:
  using Devices = decltype(DeviceClaim::gpus);

  void schedule_placeholder(const Uid& uid);
  [[nodiscard]] bool has_room(const Resources& load, const Node& node) const;
  [[nodiscard]] bool fits(const Pod& pod, const Node& node) const;
  // The devices that the pod's claim selects, if it has one and all are free.
  [[nodiscard]] std::optional<Devices> allocate(const Pod& pod, const Node& node) const;

  Stage& stage_;
  ApiServer& api_;
};

}  // namespace taskworker::sim
