#include "tests/sim/model/replica_loop.hpp"

namespace taskworker::sim {

Handle ReplicaLoop::after(Duration delay, Action callback) {
  Ticket ticket = new_ticket();
  schedule(delay, ticket, std::move(callback));
  return handle_of(std::move(ticket));
}

Handle ReplicaLoop::handle_of(Ticket ticket) {
  return Handle([ticket = std::move(ticket)] { *ticket = false; });
}

void ReplicaLoop::schedule(Duration delay, Ticket ticket, Action callback) {
  auto run = [this, ticket = std::move(ticket), callback = std::move(callback)]() mutable {
    if (!*ticket) return;
    if (now() < paused_until_) {
      // Timers, replies and events that piled up come in any order.
      return schedule(paused_until_ - now() + stage_.dice.between(0ms, 50ms), ticket,
                      std::move(callback));
    }
    stage_.journal.capture_log(name_, callback);
    if (interruption_ && --steps_to_interruption_ <= 0) std::exchange(interruption_, nullptr)();
  };
  stage_.clock.after(delay, std::move(run));
}

void ReplicaLoop::pause(Duration length) {
  stage_.journal.note(name_, "is paused for {} ms", length.count());
  paused_until_ = std::max(paused_until_, now() + length);
}

void ReplicaLoop::interrupt_after(int steps, Action interruption) {
  steps_to_interruption_ = steps;
  interruption_ = std::move(interruption);
}

}  // namespace taskworker::sim
