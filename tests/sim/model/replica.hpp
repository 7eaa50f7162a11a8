#pragma once

#include <memory>

#include "controller/controller.hpp"
#include "tests/sim/model/model_cluster.hpp"

namespace taskworker::sim {

// One process of the real controller. The object outlasts the process, as its requests do.
class Replica {
 public:
  // Calls `exited` once the process is gone, whatever ended it.
  Replica(Stage& stage, Referee& referee, const std::string& name, const Policy& policy,
          Action exited);

  void crash();
  void shut_down();

  [[nodiscard]] bool alive() const { return controller_ != nullptr; }
  [[nodiscard]] bool active() const { return alive() && controller_->active(); }
  [[nodiscard]] bool holds_lease() const { return cluster_.holds_lease(); }
  [[nodiscard]] std::size_t holds() const { return alive() ? controller_->holds() : 0; }
  [[nodiscard]] Instant troubled_until() const {
    return std::max(loop.paused_until(), link.troubled_until());
  }

  ReplicaLoop loop;
  Link link;

 private:
  void exit_soon();
  void exit(std::string_view how);

  Stage& stage_;
  ModelCluster cluster_;
  Action exited_;
  bool leaving_ = false;
  MetricsRecorder meter_;
  std::unique_ptr<Controller> controller_;
};

}  // namespace taskworker::sim
