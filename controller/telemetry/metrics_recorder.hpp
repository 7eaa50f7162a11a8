#pragma once

#include "core/model/task.hpp"
#include "kube/loop.hpp"

namespace taskworker {

// Hears of what a leader achieves, once it is on record. This one ignores it.
class MetricsRecorder {
 public:
  virtual ~MetricsRecorder() = default;

  virtual void granted(Seconds /*waited*/) {}
  // From the proof that ended one worker to the lifted gate of one that was waiting for its node.
  virtual void handed_over(kube::Duration /*took*/) {}
  virtual void settled(const Attempt& /*attempt*/) {}
  virtual void preempted() {}
  virtual void finished(Phase /*phase*/) {}
};

}  // namespace taskworker
