#pragma once

#include <curl/curl.h>

#include <memory>
#include <optional>
#include <unordered_map>

#include "kube/curl/transfer.hpp"
#include "kube/event_loop.hpp"

namespace kube::curl {

// A multi handle that the loop drives, with its connections: over HTTP/2, usually one.
//
// libcurl cannot be told to avoid a connection. So a pool that may hold a dead one gets no new
// requests, and goes when those that it has are over.
class Pool {
 public:
  using Id = detail::Relay::Id;

  Pool(EventLoop& loop, std::shared_ptr<detail::Relay> relay,
       std::shared_ptr<Destination> destination);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // The answer, or the failure, goes to the relay.
  void start(Id id, HttpRequest request);
  void remove(Id id);  // Does nothing once it has ended.

  // Whether a request has failed, or one has gone out and nothing at all has come for a while.
  [[nodiscard]] bool may_be_dead() const;

 private:
  static int on_socket(CURL*, curl_socket_t socket, int wanted, void* self, void*);
  static int on_timer(CURLM*, long milliseconds, void* self);
  void drive(curl_socket_t socket, int ready);

  EventLoop& loop_;
  std::shared_ptr<detail::Relay> relay_;
  std::shared_ptr<Destination> destination_;
  std::unordered_map<Id, Transfer> transfers_;
  std::unordered_map<curl_socket_t, Handle> sockets_;
  Handle timer_;
  bool failed_ = false;
  std::optional<Instant> unanswered_since_;
  // Last, because closing it calls back into the members above.
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
};

}  // namespace kube::curl
