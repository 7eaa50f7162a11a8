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
#include <vector>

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

  struct Watch {
    pollfd wanted;
    std::function<void(short)> callback;
  };

  // Each of the `run_` members leaves new work to the next turn, so none starves the others.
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

  // What a stop leaves out is still ready on the next turn.
  void run_watches() {
    for (std::size_t i = 0; i < polled_watches.size() && !stopped; ++i) {
      if (polled[i].revents == 0) continue;
      const auto watch = watches.find(polled_watches[i]);
      if (watch != watches.end()) std::function{watch->second.callback}(polled[i].revents);
    }
  }

  void read_wake_pipe() {
    std::array<unsigned char, 64> bytes{};
    const auto count = read(wake.reader.get(), bytes.data(), bytes.size());
    for (int i = 0; i < count; ++i) {
      if (bytes[i] != 0) ready.emplace_back([this, signal = bytes[i]] { run_signal(signal); });
    }
  }

  void sleep(Instant now) {
    polled.clear();
    polled_watches.clear();
    for (const auto& [id, watch] : watches) {
      polled.push_back(watch.wanted);
      polled_watches.push_back(id);
    }
    polled.push_back({.fd = wake.reader.get(), .events = POLLIN});

    Duration wait{-1};
    if (!timers.empty()) {
      wait = std::clamp<Duration>(timers.begin()->first.first - now, {}, std::chrono::hours{24});
    }
    {
      const std::lock_guard lock(mutex);
      if (!posted.empty()) wait = {};
      asleep = wait != Duration{};
    }
    poll(polled.data(), polled.size(), static_cast<int>(wait.count()));
    asleep = false;
    if (polled.back().revents != 0) read_wake_pipe();
  }

  detail::Pipe wake{O_NONBLOCK};  // Carries 0 for a post, or a signal's number.
  std::map<std::pair<Instant, std::uint64_t>, Callback> timers;
  std::uint64_t next_timer = 0;
  std::map<int, Callback> listeners;
  std::map<std::uint64_t, Watch> watches;
  std::uint64_t next_watch = 0;
  std::vector<pollfd> polled;  // One for each of `polled_watches`, and then the pipe.
  std::vector<std::uint64_t> polled_watches;
  std::mt19937_64 chance{std::random_device{}()};
  bool stopped = false;
  std::deque<Callback> ready;

  std::mutex mutex;
  std::deque<Callback> posted;       // Guarded by `mutex`.
  std::atomic<bool> asleep = false;  // Only then does a post cost a system call.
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
    state_->run_watches();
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

Handle EventLoop::on_ready(int descriptor, short events, std::function<void(short)> callback) {
  const std::uint64_t id = state_->next_watch++;
  state_->watches[id] = {{.fd = descriptor, .events = events}, std::move(callback)};
  return Handle([weak = std::weak_ptr(state_), id] {
    if (const auto state = weak.lock()) state->watches.extract(id);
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
  const auto state = state_;  // The callback may run, and end the loop, before this call returns.
  {
    const std::lock_guard lock(state->mutex);
    state->posted.push_back(std::move(callback));
  }
  // Outside the lock, or the loop would wake only to wait for it.
  if (state->asleep.exchange(false)) write_byte(state->wake.writer.get(), 0);
}

}  // namespace kube
