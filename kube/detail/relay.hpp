#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "kube/transport.hpp"

namespace kube::detail {

// Carries answers from a transport's own thread to their receivers on the loop. That thread shares
// ownership of the relay, and may go on using it after the transport and the loop are gone.
class Relay : public std::enable_shared_from_this<Relay> {
 public:
  using Id = std::uint64_t;

  explicit Relay(Loop& loop) : loop_(&loop) {}

  // On the loop. `abort` stops a request that is dropped before its end.
  Id open(HttpReceiver receiver, std::function<void()> abort);
  Handle handle_for(Id id);
  void close();

  // On any thread.
  void head(Id id, int status, HttpHeaders headers);
  void data(Id id, std::string bytes);
  void end(Id id, Result<Done> result);

 private:
  struct Exchange {
    HttpReceiver receiver;
    std::function<void()> abort;
  };

  void deliver(Id id, std::function<void(const HttpReceiver&)> action);

  std::mutex mutex_;
  Loop* loop_;  // Guarded by `mutex_`, and null once closed.
  std::unordered_map<Id, std::shared_ptr<Exchange>> exchanges_;
  Id next_id_ = 0;
};

}  // namespace kube::detail
