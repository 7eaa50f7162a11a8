#include "tests/sim/model/replica.hpp"

namespace taskworker::sim {

Replica::Replica(Stage& stage, Referee& referee, const std::string& name, const Policy& policy,
                 Action exited)
    : loop(stage, name),
      link(stage, loop),
      stage_(stage),
      cluster_(stage, link, referee, name),
      exited_(std::move(exited)) {
  const auto deposed = [this] {
    stage_.journal.count("leader: deposed");
    exit_soon();
  };
  controller_ = std::make_unique<Controller>(
      loop, cluster_, cluster_, meter_, Controller::Options{{.identity = name}, policy}, deposed);
}

void Replica::crash() { exit("crashes"); }

void Replica::shut_down() {
  loop.post([this] {
    if (!alive() || std::exchange(leaving_, true)) return;
    controller_->shut_down([this] { exit_soon(); });
  });
}

// A controller must not be destroyed from inside its own callback.
void Replica::exit_soon() {
  leaving_ = true;
  stage_.clock.after(0ms, [this] { exit("exits"); });
}

void Replica::exit(std::string_view how) {
  if (!alive()) return;
  stage_.journal.note(loop.name(), "{}", how);
  controller_.reset();
  exited_();
}

}  // namespace taskworker::sim
