#include "cli/cluster/watch.hpp"

#include <fmt/core.h>

#include <exception>

#include "cli/output/terminal.hpp"

namespace taskworker::cli {
namespace {

// A watch says nothing when it recovers, but one that has not fails again within this time.
constexpr kube::Duration kOutageMemory{10'000};

}  // namespace

Subscription::Subscription(Session& session)
    : session_(session), patience_(session, session.request_timeout()) {}

void Subscription::on_object(const Json& object, const std::function<void()>& decode) {
  // A long list may take any time, for as long as its pages keep coming.
  if (revision_ == 0) patience_.reset(session_.request_timeout());
  try {
    decode();
  } catch (const std::exception& error) {
    note(fmt::format("Warning: skipping {}, which cannot be read: {}", api::ref_of(object).path(),
                     error.what()));
  }
}

void Subscription::on_change() {
  ++revision_;
  failure_.reset();
  session_.wake();
}

void Subscription::await_answer() {
  session_.wait_until([this] { return revision_ > 0 || refusal_ || patience_.expired(); });
  if (revision_ == 0 && !refusal_) on_failure({0, "Timeout", "--request-timeout has passed"});
}

void Subscription::throw_if_refused() const {
  if (refusal_) session_.fail(*refusal_);
}

std::optional<kube::Error> Subscription::outage() const {
  if (refusal_) return refusal_;
  return session_.loop().now() - failed_at_ < kOutageMemory ? failure_ : std::nullopt;
}

void Subscription::on_failure(const kube::Error& error) {
  // An API server that has just restarted refuses everything for a moment, so a refusal that comes
  // in the middle of an outage is taken for a part of it.
  const bool denied = error.code == 401 || error.forbidden() || error.not_found();
  if (revision_ == 0 || (denied && !outage())) {
    refusal_ = error;
    watch_ = {};
  }
  failure_ = error;
  if (!denied) failed_at_ = session_.loop().now();
  session_.wake();
}

}  // namespace taskworker::cli
