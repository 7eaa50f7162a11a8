#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/sim/model/stage.hpp"

namespace taskworker::sim {

// One replica's thread, on the virtual clock. It can be paused, as by SIGSTOP.
class ReplicaLoop final : public kube::Loop {
 public:
  // True while the callbacks that were scheduled with it are still wanted.
  using Ticket = std::shared_ptr<bool>;

  ReplicaLoop(Stage& stage, std::string name) : stage_(stage), name_(std::move(name)) {}

  [[nodiscard]] Instant now() const override { return stage_.clock.now(); }
  [[nodiscard]] kube::WallTime wall_time() const override { return stage_.clock.wall_time(); }
  double random() override { return stage_.dice.fraction(); }
  Handle after(Duration delay, Action callback) override;
  void post(Action callback) override { schedule(0ms, new_ticket(), std::move(callback)); }

  static Ticket new_ticket() { return std::make_shared<bool>(true); }
  static Handle handle_of(Ticket ticket);
  void schedule(Duration delay, Ticket ticket, Action callback);

  void pause(Duration length);
  // Calls `interruption` between two callbacks, once `steps` more have run.
  void interrupt_after(int steps, Action interruption);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Instant paused_until() const { return paused_until_; }

 private:
  Stage& stage_;
  std::string name_;
  Instant paused_until_;
  int steps_to_interruption_ = 0;
  Action interruption_;
};

}  // namespace taskworker::sim
