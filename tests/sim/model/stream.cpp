#include "tests/sim/model/stream.hpp"

namespace taskworker::sim {

void Stream::relist() {
  if (!*ticket_) return;
  close();
  ticket_ = ReplicaLoop::new_ticket();
  busy_ = true;
  when_flowing([this] {
    listed_at_ = next_ = source_.changes();
    when_flowing([this, hand_over = source_.list()] {
      busy_ = false;
      hand_over();
      pump();
    });
  });
}

void Stream::replay(std::size_t count) {
  for (; count > 0 && next_ > listed_at_ && !source_.removes(next_ - 1); --count) --next_;
  pump();
}

void Stream::pump() {
  if (busy_ || !*ticket_ || next_ == source_.changes()) return;
  busy_ = true;
  when_flowing([this] {
    busy_ = false;
    source_.record_event(next_++);
    pump();
  });
}

void Stream::when_flowing(Action action) {
  const Duration delay = std::max(0ms, stalled_until_ - loop_.now()) + dice_.between(0ms, 12ms);
  loop_.schedule(delay, ticket_, [this, action = std::move(action)] {
    if (loop_.now() < stalled_until_) return when_flowing(action);
    action();
  });
}

}  // namespace taskworker::sim
