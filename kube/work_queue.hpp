#pragma once

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "kube/loop.hpp"

namespace kube {

// Calls `work` on the loop for each key that needs attention, oldest first. A key that is added
// many times before its turn is worked on once. `work` may add keys, but not destroy the queue.
class WorkQueue {
 public:
  WorkQueue(Loop& loop, std::function<void(const std::string& key)> work);
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;

  void add(const std::string& key);

  // Adds `key` later. A key has one alarm, and the earlier time wins.
  void add_after(const std::string& key, Duration delay);

  // Drops the alarm of `key`, when its object is gone.
  void forget(const std::string& key);

 private:
  struct Alarm {
    Instant due;
    Handle timer;
  };

  void drain();

  Loop& loop_;
  std::function<void(const std::string&)> work_;
  std::deque<std::string> order_;
  std::unordered_set<std::string> waiting_;
  std::unordered_map<std::string, Alarm> alarms_;
  Handle drain_;
};

}  // namespace kube
