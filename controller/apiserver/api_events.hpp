#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "api/event.hpp"
#include "controller/clients/cluster.hpp"
#include "kube/client.hpp"

namespace taskworker {

// Sends Events a few at a time, so that they never crowd out the writes that matter.
class ApiEvents {
 public:
  static constexpr std::size_t kMaxInFlight = 4;
  static constexpr std::size_t kMaxWaiting = 1024;  // Further events are dropped.
  // Events that are no warnings repeat what the status says, so a burst of tasks goes without.
  static constexpr int kOrdinaryBurst = 20;
  static constexpr kube::Duration kOrdinaryInterval{2000};

  explicit ApiEvents(kube::Client& client) : client_(client) {}
  ApiEvents(const ApiEvents&) = delete;
  ApiEvents& operator=(const ApiEvents&) = delete;

  void record(const Event& event);

 private:
  bool may_send_ordinary();
  void send_waiting();

  kube::Client& client_;
  std::uint64_t last_serial_ = 0;
  std::optional<kube::Instant> ordinary_paid_at_;  // When those sent so far are paid off.
  std::deque<api::EventRecord> waiting_;
  std::map<std::uint64_t, Handle> in_flight_;
};

}  // namespace taskworker
