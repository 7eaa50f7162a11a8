#include "controller/apiserver/api_events.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace taskworker {

void ApiEvents::record(const Event& event) {
  if (waiting_.size() >= kMaxWaiting || !(event.warning || may_send_ordinary())) return;
  const kube::WallTime now = client_.loop().wall_time();
  const auto nanoseconds = std::chrono::nanoseconds(now.time_since_epoch()).count();
  last_serial_ = std::max(last_serial_ + 1, static_cast<std::uint64_t>(nanoseconds));
  using enum api::EventSubject;
  constexpr std::array kSubjects{Task, Pod, Node};
  waiting_.push_back({.subject = kSubjects.at(static_cast<std::size_t>(event.subject)),
                      .ref = event.ref,
                      .warning = event.warning,
                      .what = event.what,
                      .at = std::chrono::floor<Seconds>(now),
                      .serial = last_serial_});
  send_waiting();
}

bool ApiEvents::may_send_ordinary() {
  const kube::Instant now = client_.loop().now();
  const kube::Instant paid_at = std::max(ordinary_paid_at_.value_or(now), now) + kOrdinaryInterval;
  if (paid_at - now > kOrdinaryBurst * kOrdinaryInterval) return false;
  ordinary_paid_at_ = paid_at;
  return true;
}

void ApiEvents::send_waiting() {
  for (; !waiting_.empty() && in_flight_.size() < kMaxInFlight; waiting_.pop_front()) {
    const api::EventRecord& event = waiting_.front();
    auto answered = [this, serial = event.serial](const kube::Result<kube::Json>& result) {
      if (!result.ok()) spdlog::debug("dropped an event: {}", result.error().message);
      const auto finished = in_flight_.extract(serial);  // It may own this callback.
      send_waiting();
    };
    in_flight_[event.serial] =
        client_.create({"v1", "events", event.ref.ns}, api::encode_event(event), answered);
  }
}

}  // namespace taskworker
