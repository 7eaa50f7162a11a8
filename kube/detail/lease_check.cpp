#include "kube/detail/lease_check.hpp"

#include <algorithm>
#include <utility>

namespace kube::detail {
namespace {

// A read on a dead connection is given up soon. The patience then doubles, so that a server that is
// merely slow still gets an answer through.
constexpr Duration kFirstPatience{5'000};
constexpr Duration kLongestPatience{60'000};

}  // namespace

LeaseCheck::LeaseCheck(Loop& loop, LeaseStore& store, Lease tenure,
                       std::function<void(std::string)> lost)
    : loop_(loop),
      store_(store),
      tenure_(std::move(tenure)),
      lost_(std::move(lost)),
      backoff_(Duration{100}, Duration{5'000}),
      patience_(kFirstPatience) {}

Handle LeaseCheck::confirm(std::function<void()> confirmed) {
  if (!timer_) read_after(Duration::zero());
  return waiters_.add(std::move(confirmed));
}

void LeaseCheck::read_after(Duration delay) {
  timer_ = loop_.after(delay, [this] { read(); });
}

void LeaseCheck::read() {
  timer_ = {};
  read_ = {};
  if (waiters_.empty()) return;
  // Whoever asks from now on needs a later read: this one may have been served already.
  read_ = store_.read(
      [this, covered = waiters_.mark()](const Result<Lease>& result) { judge(covered, result); });
  timer_ = loop_.after(patience_, [this] {
    patience_ = std::min(2 * patience_, kLongestPatience);
    read();
  });
}

void LeaseCheck::judge(Waiters<>::Mark covered, const Result<Lease>& result) {
  if (!result.ok() && !result.error().not_found()) return read_after(backoff_.next(loop_));
  if (!result.ok() || !same_tenure(result.value(), tenure_)) {
    return std::exchange(lost_, nullptr)(result.ok() ? result.value().holder : "");
  }
  backoff_.reset();
  patience_ = kFirstPatience;
  read_after(Duration::zero());
  waiters_.release(covered);
}

}  // namespace kube::detail
