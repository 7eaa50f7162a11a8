#include "kube/detail/relay.hpp"

#include <utility>

namespace kube::detail {

Relay::Id Relay::open(HttpReceiver receiver, std::function<void(Id)> abort) {
  exchanges_[next_id_] =
      std::make_shared<Exchange>(Exchange{std::move(receiver), std::move(abort)});
  return next_id_++;
}

Handle Relay::handle_for(Id id) {
  return Handle([self = shared_from_this(), id] {
    if (const auto dropped = self->exchanges_.extract(id)) dropped.mapped()->abort(id);
  });
}

void Relay::close() {
  {
    const std::lock_guard lock(mutex_);
    loop_ = nullptr;
  }
  for (const auto& [id, exchange] : std::exchange(exchanges_, {})) exchange->abort(id);
}

void Relay::pass(Id id, Arrival arrival) {
  const std::lock_guard lock(mutex_);
  if (loop_ == nullptr) return;
  loop_->post([self = shared_from_this(), id, arrival = std::move(arrival)] {
    self->deliver(id, arrival);
  });
}

// The receiver may drop its own handle in any of its callbacks.
void Relay::deliver(Id id, const Arrival& arrival) {
  const auto found = exchanges_.find(id);
  if (found == exchanges_.end()) return;
  const auto exchange = found->second;
  if (arrival.status != 0) exchange->receiver.head(arrival.status, arrival.headers);
  if (!arrival.data.empty() && exchanges_.contains(id)) exchange->receiver.data(arrival.data);
  if (arrival.end && exchanges_.erase(id) != 0) exchange->receiver.end(*arrival.end);
}

}  // namespace kube::detail
