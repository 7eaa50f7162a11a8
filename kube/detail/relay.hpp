#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "kube/transport.hpp"

namespace kube::detail {

// What has arrived of an answer since the last was passed on.
struct Arrival {
  int status = 0;  // 0 unless this holds the head.
  HttpHeaders headers;
  std::string data;
  std::optional<Result<Done>> end;
};

// Carries answers out of an HTTP library's callbacks, to their receivers on the loop. A library's
// thread shares ownership of the relay, and may use it after the transport and the loop are gone.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  using Id = std::uint64_t;

  explicit Relay(Loop& loop) : loop_(&loop) {}

  // On the loop. `abort` stops a request that is dropped before its end.
  Id open(HttpReceiver receiver, std::function<void(Id)> abort);
  Handle handle_for(Id id);
  void close();

  // On any thread.
  void pass(Id id, Arrival arrival);

 private:
  struct Exchange {
    HttpReceiver receiver;
    std::function<void(Id)> abort;
  };

  void deliver(Id id, const Arrival& arrival);

  std::mutex mutex_;
  Loop* loop_;  // Guarded by `mutex_`, and null once closed.
  std::unordered_map<Id, std::shared_ptr<Exchange>> exchanges_;
  Id next_id_ = 0;
};

}  // namespace kube::detail
