#pragma once

#include <functional>
#include <memory>

#include "kube/loop.hpp"

namespace kube {

// The real Loop: an Asio io_context, which only one file has to compile. It runs on the thread that
// calls `run`. Handles may outlive it.
class EventLoop final : public Loop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  // Runs callbacks until `stop`. An exception from one of them passes through. May be called again.
  void run();

  // Makes `run` return after the current callback. From another thread, `post` it.
  void stop();

  // Runs `callback` on the loop whenever the process gets `signal`, until the handle is destroyed.
  Handle on_signal(int signal, std::function<void()> callback);

  // Runs `callback` with POLLIN or POLLOUT, for as long as `descriptor` is ready for that one of
  // `events` or has failed, until the handle is destroyed. A descriptor has one handle at a time.
  Handle on_ready(int descriptor, short events, std::function<void(short)> callback);

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  double random() override;
  Handle after(Duration delay, std::function<void()> callback) override;
  void post(std::function<void()> callback) override;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kube
