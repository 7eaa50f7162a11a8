#include "kube/curl/pool.hpp"

#include <poll.h>

#include <algorithm>
#include <stdexcept>

namespace kube::curl {
namespace {

// Well within a Lease's duration. A server that is only slow costs one handshake this often.
constexpr Duration kSuspiciousSilence{2'000};

// For HTTP/1.1. The default shrinks with the load, so every burst would open them anew.
constexpr long kMostIdleConnections = 64;

short poll_events(int wanted) {
  return static_cast<short>(((wanted & CURL_POLL_IN) != 0 ? POLLIN : 0) |
                            ((wanted & CURL_POLL_OUT) != 0 ? POLLOUT : 0));
}

int curl_events(short ready) { return ready == POLLIN ? CURL_CSELECT_IN : CURL_CSELECT_OUT; }

}  // namespace

Pool::Pool(EventLoop& loop, std::shared_ptr<detail::Relay> relay,
           std::shared_ptr<Destination> destination)
    : loop_(loop), relay_(std::move(relay)), destination_(std::move(destination)) {
  if (!multi_) throw std::bad_alloc();
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, on_socket);
  curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
  curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, on_timer);
  curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this);
  curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, kMostIdleConnections);
}

Pool::~Pool() {
  while (!transfers_.empty()) remove(transfers_.begin()->first);
}

void Pool::start(Id id, HttpRequest request) {
  const auto sink = [this, id](detail::Arrival arrival) {
    unanswered_since_.reset();
    if (arrival.end && !arrival.end->ok()) failed_ = true;
    relay_->pass(id, std::move(arrival));
  };
  try {
    const auto added = transfers_.try_emplace(id, *destination_, std::move(request), sink).first;
    const CURLMcode code = curl_multi_add_handle(multi_.get(), added->second.easy());
    if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
    if (!unanswered_since_) unanswered_since_ = loop_.now();
  } catch (const std::runtime_error& error) {
    transfers_.erase(id);
    relay_->pass(id, {.end = Error{0, "Connection", error.what()}});
  }
}

void Pool::remove(Id id) {
  const auto found = transfers_.find(id);
  if (found == transfers_.end()) return;
  curl_multi_remove_handle(multi_.get(), found->second.easy());
  transfers_.erase(found);
}

bool Pool::may_be_dead() const {
  return failed_ || (unanswered_since_ && loop_.now() - *unanswered_since_ > kSuspiciousSilence);
}

int Pool::on_socket(CURL*, curl_socket_t socket, int wanted, void* self, void*) {
  auto& pool = *static_cast<Pool*>(self);
  pool.sockets_.erase(socket);
  if (wanted != CURL_POLL_REMOVE) {
    pool.sockets_[socket] = pool.loop_.on_ready(
        socket, poll_events(wanted),
        [&pool, socket](short ready) { pool.drive(socket, curl_events(ready)); });
  }
  return 0;
}

int Pool::on_timer(CURLM*, long milliseconds, void* self) {
  auto& pool = *static_cast<Pool*>(self);
  const auto expire = [&pool] { pool.drive(CURL_SOCKET_TIMEOUT, 0); };
  pool.timer_ = milliseconds < 0 ? Handle{} : pool.loop_.after(Duration{milliseconds}, expire);
  return 0;
}

// No receiver runs in here, so none can call back into libcurl or destroy the pool.
void Pool::drive(curl_socket_t socket, int ready) {
  int count = 0;
  curl_multi_socket_action(multi_.get(), socket, ready, &count);
  while (const CURLMsg* done = curl_multi_info_read(multi_.get(), &count)) {
    auto& [id, transfer] = *std::ranges::find(transfers_, done->easy_handle,
                                              [](const auto& each) { return each.second.easy(); });
    transfer.finish(done->data.result);
    remove(id);
  }
}

}  // namespace kube::curl
