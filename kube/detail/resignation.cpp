#include "kube/detail/resignation.hpp"

#include <utility>

namespace kube::detail {

Resignation::Resignation(Loop& loop, LeaseStore& store, std::string identity,
                         const std::optional<Lease>& held, std::function<void()> done)
    : loop_(loop), store_(store), identity_(std::move(identity)), done_(std::move(done)) {
  deadline_ = loop_.after(std::chrono::seconds{1}, [this] { finish(); });
  if (held) {
    release(*held);
  } else {
    read();
  }
}

void Resignation::read() {
  step_ = store_.read([this](const Result<Lease>& result) {
    if (!result.ok() && !result.error().not_found()) return read_later();
    if (result.ok() && result.value().holder == identity_) return release(result.value());
    finish();
  });
}

void Resignation::read_later() {
  step_ = loop_.after(backoff_.next(loop_), [this] { read(); });
}

void Resignation::release(Lease lease) {
  lease.holder.clear();
  lease.renewed_at = loop_.wall_time();
  // A conflict is often with our own last renewal.
  step_ = store_.write(lease, [this](const Result<Lease>& result) {
    if (result.ok()) return finish();
    read_later();
  });
}

void Resignation::finish() {
  step_ = {};
  deadline_ = {};
  std::exchange(done_, nullptr)();
}

}  // namespace kube::detail
