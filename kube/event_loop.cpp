#include "kube/event_loop.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <stdexcept>

#include "kube/detail/pipe.hpp"

namespace kube {
namespace {

// A signal may arrive on any thread, where all it can safely do is write its number to a pipe.
std::array<std::atomic<int>, NSIG> signal_pipes;

void write_byte(int descriptor, int value) {
  const int saved = errno;
  const auto byte = static_cast<unsigned char>(value);
  // A full pipe wakes the loop just as well.
  [[maybe_unused]] const auto written = write(descriptor, &byte, 1);
  errno = saved;
}

void forward_signal(int signal) { write_byte(signal_pipes[signal], signal); }

}  // namespace

struct EventLoop::State {
  using Callback = std::function<void()>;

  // Each of the three `run_` members leaves new work to the next turn, so none starves the others.
  void run_timers(Instant now) {
    const std::uint64_t first_new = next_timer;
    while (!stopped && !timers.empty()) {
      const auto [due, id] = timers.begin()->first;
      if (due > now || id >= first_new) break;
      timers.extract(timers.begin()).mapped()();
    }
  }

  void run_posted() {
    if (ready.empty()) {
      const std::lock_guard lock(mutex);
      ready.swap(posted);
    }
    while (!stopped && !ready.empty()) {
      const Callback callback = std::move(ready.front());
      ready.pop_front();
      callback();
    }
  }

  void run_signal(int signal) {
    const auto listener = listeners.find(signal);
    if (listener != listeners.end()) Callback{listener->second}();
  }

  void sleep(Instant now) {
    Duration wait{-1};
    if (!timers.empty()) {
      wait = std::clamp<Duration>(timers.begin()->first.first - now, {}, std::chrono::hours{24});
    }
    if (const std::lock_guard lock(mutex); !posted.empty()) wait = {};
    pollfd watched{.fd = wake.reader.get(), .events = POLLIN};
    if (poll(&watched, 1, static_cast<int>(wait.count())) <= 0) return;

    std::array<unsigned char, 64> bytes{};
    const auto count = read(wake.reader.get(), bytes.data(), bytes.size());
    for (int i = 0; i < count; ++i) {
      if (bytes[i] != 0) ready.emplace_back([this, signal = bytes[i]] { run_signal(signal); });
    }
  }

  detail::Pipe wake{O_NONBLOCK};  // Carries 0 for a post, or a signal's number.
  std::map<std::pair<Instant, std::uint64_t>, Callback> timers;
  std::uint64_t next_timer = 0;
  std::map<int, Callback> listeners;
  std::mt19937_64 chance{std::random_device{}()};
  bool stopped = false;
  std::deque<Callback> ready;

  std::mutex mutex;
  std::deque<Callback> posted;  // Guarded by `mutex`.
};

EventLoop::EventLoop() : state_(std::make_shared<State>()) {}

EventLoop::~EventLoop() {
  for (const auto& [signal, callback] : state_->listeners) signal_pipes[signal] = -1;
}

void EventLoop::run() {
  while (true) {
    state_->run_posted();
    state_->run_timers(now());
    if (std::exchange(state_->stopped, false)) return;
    state_->sleep(now());
  }
}

void EventLoop::stop() { state_->stopped = true; }

Handle EventLoop::on_signal(int signal, std::function<void()> callback) {
  if (signal <= 0 || signal >= NSIG) throw std::invalid_argument("no such signal");
  struct sigaction action{};
  struct sigaction previous{};
  action.sa_handler = forward_signal;
  action.sa_flags = SA_RESTART;
  signal_pipes[signal] = state_->wake.writer.get();
  if (sigaction(signal, &action, &previous) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen for a signal");
  }
  state_->listeners[signal] = std::move(callback);
  return Handle([weak = std::weak_ptr(state_), signal, previous] {
    sigaction(signal, &previous, nullptr);
    if (const auto state = weak.lock()) state->listeners.extract(signal);
  });
}

Instant EventLoop::now() const {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now());
}

WallTime EventLoop::wall_time() const {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

double EventLoop::random() { return std::uniform_real_distribution<>()(state_->chance); }

Handle EventLoop::after(Duration delay, std::function<void()> callback) {
  const Instant start = now();
  const std::pair key{start + std::clamp(delay, {}, Instant::max() - start), state_->next_timer++};
  state_->timers.emplace(key, std::move(callback));
  return Handle([weak = std::weak_ptr(state_), key] {
    // Extracted first, because the callback may own the handles of other timers.
    if (const auto state = weak.lock()) state->timers.extract(key);
  });
}

void EventLoop::post(std::function<void()> callback) {
  const std::lock_guard lock(state_->mutex);
  state_->posted.push_back(std::move(callback));
  if (state_->posted.size() == 1) write_byte(state_->wake.writer.get(), 0);
}

}  // namespace kube
