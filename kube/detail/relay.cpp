#include "kube/detail/relay.hpp"

#include <utility>

namespace kube::detail {

Relay::Id Relay::open(HttpReceiver receiver, std::function<void()> abort) {
  exchanges_[next_id_] =
      std::make_shared<Exchange>(Exchange{std::move(receiver), std::move(abort)});
  return next_id_++;
}

Handle Relay::handle_for(Id id) {
  return Handle([self = shared_from_this(), id] {
    if (const auto dropped = self->exchanges_.extract(id)) dropped.mapped()->abort();
  });
}

void Relay::close() {
  {
    const std::lock_guard lock(mutex_);
    loop_ = nullptr;
  }
  for (const auto& [id, exchange] : std::exchange(exchanges_, {})) exchange->abort();
}

void Relay::head(Id id, int status, HttpHeaders headers) {
  deliver(id, [status, headers = std::move(headers)](const HttpReceiver& receiver) {
    receiver.head(status, headers);
  });
}

void Relay::data(Id id, std::string bytes) {
  deliver(id, [bytes = std::move(bytes)](const HttpReceiver& receiver) { receiver.data(bytes); });
}

void Relay::end(Id id, Result<Done> result) {
  deliver(id, [this, id, result = std::move(result)](const HttpReceiver& receiver) {
    exchanges_.erase(id);
    receiver.end(result);
  });
}

void Relay::deliver(Id id, std::function<void(const HttpReceiver&)> action) {
  const std::lock_guard lock(mutex_);
  if (loop_ == nullptr) return;
  loop_->post([self = shared_from_this(), id, action = std::move(action)] {
    const auto found = self->exchanges_.find(id);
    if (found == self->exchanges_.end()) return;
    const auto exchange = found->second;  // The receiver may drop its own handle.
    action(exchange->receiver);
  });
}

}  // namespace kube::detail
