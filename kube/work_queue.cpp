#include "kube/work_queue.hpp"

#include <utility>

namespace kube {

WorkQueue::WorkQueue(Loop& loop, std::function<void(const std::string&)> work)
    : loop_(loop), work_(std::move(work)) {}

void WorkQueue::add(const std::string& key) {
  if (!waiting_.insert(key).second) return;
  order_.push_back(key);
  if (!drain_) drain_ = loop_.after(Duration::zero(), [this] { drain(); });
}

void WorkQueue::add_after(const std::string& key, Duration delay) {
  const Instant due = loop_.now() + delay;
  Alarm& alarm = alarms_[key];
  if (alarm.timer && alarm.due <= due) return;
  alarm.due = due;
  alarm.timer = loop_.after(delay, [this, key] {
    add(key);
    forget(key);
  });
}

void WorkQueue::forget(const std::string& key) { alarms_.erase(key); }

// Keys added meanwhile wait for the next turn, so that one busy key cannot starve the loop.
void WorkQueue::drain() {
  drain_ = {};
  for (const std::string& key : std::exchange(order_, {})) {
    waiting_.erase(key);
    work_(key);
  }
}

}  // namespace kube
