#include "kube/event_loop.hpp"

#include <poll.h>

#include <algorithm>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>
#include <random>

namespace kube {
namespace {

constexpr Duration kLongestDelay = std::chrono::years{100};  // Asio counts in nanoseconds.

// Asio's pending handler owns a Wait, so none outlives the loop. That handler may be queued already
// when the handle goes, and then finds `callback` empty.
template <class Source, class... Args>
struct Wait {
  Wait(asio::io_context& io, std::function<void(Args...)> to_call)
      : source(io), callback(std::move(to_call)) {}

  Source source;
  std::function<void(Args...)> callback;
};

// A descriptor that is its owner's to close.
struct Borrowed : asio::posix::stream_descriptor {
  using basic_stream_descriptor::basic_stream_descriptor;
  ~Borrowed() { release(); }
};

template <class Source, class... Args, class Cancel>
Handle handle_for(const std::shared_ptr<Wait<Source, Args...>>& pending, Cancel cancel) {
  return Handle([weak = std::weak_ptr(pending), cancel] {
    const auto wait = weak.lock();
    if (!wait) return;
    cancel(wait->source);
    std::exchange(wait->callback, nullptr);
  });
}

// These two wait again first, and call a copy, since a callback may throw or drop its own handle.
void listen(const std::shared_ptr<Wait<asio::signal_set>>& wait) {
  wait->source.async_wait([wait](std::error_code, int) {
    if (!wait->callback) return;
    listen(wait);
    std::function{wait->callback}();
  });
}

void watch(const std::shared_ptr<Wait<Borrowed, short>>& wait, short event) {
  const auto direction = event == POLLIN ? Borrowed::wait_read : Borrowed::wait_write;
  wait->source.async_wait(direction, [wait, event](std::error_code error) {
    if (!wait->callback) return;
    if (!error) watch(wait, event);
    std::function{wait->callback}(event);
  });
}

}  // namespace

struct EventLoop::State {
  asio::io_context io;
  asio::executor_work_guard<asio::io_context::executor_type> even_when_idle{io.get_executor()};
  std::mt19937_64 chance{std::random_device{}()};
};

EventLoop::EventLoop() : state_(std::make_shared<State>()) {}

void EventLoop::run() {
  state_->io.run();
  state_->io.restart();
}

void EventLoop::stop() { state_->io.stop(); }

Handle EventLoop::on_signal(int signal, std::function<void()> callback) {
  const auto wait = std::make_shared<Wait<asio::signal_set>>(state_->io, std::move(callback));
  wait->source.add(signal);
  // Otherwise the signal would fail a write to a full pipe. Asio has a flag for this from 1.28.
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  action.sa_flags |= SA_RESTART;
  sigaction(signal, &action, nullptr);
  listen(wait);
  return handle_for(wait, [](asio::signal_set& signals) {
    signals.clear();
    signals.cancel();
  });
}

Handle EventLoop::on_ready(int descriptor, short events, std::function<void(short)> callback) {
  const auto wait = std::make_shared<Wait<Borrowed, short>>(state_->io, std::move(callback));
  wait->source.assign(descriptor);
  if ((events & POLLIN) != 0) watch(wait, POLLIN);
  if ((events & POLLOUT) != 0) watch(wait, POLLOUT);
  return handle_for(wait, [](Borrowed& watched) { watched.release(); });
}

Instant EventLoop::now() const {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now());
}

WallTime EventLoop::wall_time() const {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

double EventLoop::random() { return std::uniform_real_distribution<>()(state_->chance); }

Handle EventLoop::after(Duration delay, std::function<void()> callback) {
  const auto wait = std::make_shared<Wait<asio::steady_timer>>(state_->io, std::move(callback));
  const auto expire = [wait](std::error_code = {}) {
    if (wait->callback) std::exchange(wait->callback, nullptr)();
  };
  if (delay <= Duration::zero()) {
    post(expire);  // The usual case, which needs no system call.
  } else {
    wait->source.expires_after(std::min(delay, kLongestDelay));
    wait->source.async_wait(expire);
  }
  return handle_for(wait, [](asio::steady_timer& timer) { timer.cancel(); });
}

void EventLoop::post(std::function<void()> callback) {
  const auto state = state_;  // The callback may run, and end the loop, before this call returns.
  asio::post(state->io, std::move(callback));
}

}  // namespace kube
