#pragma once

#include <map>
#include <memory>
#include <random>

#include "kube/loop.hpp"

namespace kube::test {

// A Loop whose clock moves only in `advance`.
class PausedLoop final : public Loop {
 public:
  void advance(Duration span = {}) {
    const Instant end = now_ + span;
    while (!timers_->empty() && timers_->begin()->first.first <= end) {
      const auto timer = timers_->extract(timers_->begin());
      now_ = timer.key().first;
      timer.mapped()();
    }
    now_ = end;
  }

  [[nodiscard]] bool idle() const { return timers_->empty(); }

  [[nodiscard]] Instant now() const override { return now_; }
  [[nodiscard]] WallTime wall_time() const override { return WallTime{now_.time_since_epoch()}; }
  double random() override { return std::uniform_real_distribution<>()(chance_); }

  Handle after(Duration delay, std::function<void()> callback) override {
    const Key key{now_ + delay, next_++};
    timers_->emplace(key, std::move(callback));
    return Handle([timers = timers_, key] { timers->extract(key); });
  }

  void post(std::function<void()> callback) override {
    timers_->emplace(Key{now_, next_++}, std::move(callback));
  }

 private:
  using Key = std::pair<Instant, int>;
  using Timers = std::map<Key, std::function<void()>>;

  std::shared_ptr<Timers> timers_ = std::make_shared<Timers>();
  Instant now_;
  int next_ = 0;
  std::mt19937 chance_;
};

}  // namespace kube::test
