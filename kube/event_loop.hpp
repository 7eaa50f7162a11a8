#pragma once

#include <functional>
#include <memory>

#include "kube/loop.hpp"

namespace kube {

// The real Loop. It runs on the thread that calls `run`, and sleeps while nothing is due.
class EventLoop final : public Loop {
 public:
  EventLoop();
  ~EventLoop() override;

  // Runs callbacks until `stop`. An exception from one of them passes through. May be called again.
  void run();

  // Makes `run` return after the current callback. From another thread, `post` it.
  void stop();

  // Runs `callback` on the loop whenever the process gets `signal`, until the handle is destroyed.
  // A signal has one listener in the process at a time.
  Handle on_signal(int signal, std::function<void()> callback);

  // Runs `callback` with what poll(2) reports, for as long as `descriptor` is ready for one of
  // `events` or has failed, until the handle is destroyed.
  Handle on_ready(int descriptor, short events, std::function<void(short)> callback);

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  double random() override;
  Handle after(Duration delay, std::function<void()> callback) override;
  void post(std::function<void()> callback) override;

 private:
  struct State;
  std::shared_ptr<State> state_;  // Handles may outlive the loop.
};

}  // namespace kube
