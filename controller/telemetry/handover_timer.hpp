#pragma once

#include <map>
#include <span>
#include <string>

#include "controller/telemetry/metrics_recorder.hpp"
#include "core/model/grant.hpp"
#include "core/model/index.hpp"

namespace taskworker {

// Times each hand-over: from one worker's proof to the lifted gate of one that waited for its node.
class HandoverTimer {
 public:
  HandoverTimer(const kube::Loop& loop, MetricsRecorder& metrics)
      : loop_(loop), metrics_(metrics) {}

  void vacated(const std::string& node, kube::Instant proven_at) { vacated_[node] = proven_at; }
  void scheduled() { vacated_.clear(); }  // What nobody took at once, nobody was waiting for.

  void offered(const Uid& task, std::span<const Assignment> offers) {
    forget(task);
    for (const Assignment& offer : offers) {
      if (const auto* since = lookup(vacated_, offer.grant.node)) under_way_[task] = *since;
    }
  }

  void gate_lifted(const Uid& task) {
    if (const auto since = under_way_.extract(task))
      metrics_.handed_over(loop_.now() - since.mapped());
  }

  void forget(const Uid& task) { under_way_.erase(task); }

 private:
  const kube::Loop& loop_;
  MetricsRecorder& metrics_;
  std::map<std::string, kube::Instant> vacated_;  // By node.
  std::map<Uid, kube::Instant> under_way_;        // By task.
};

}  // namespace taskworker
