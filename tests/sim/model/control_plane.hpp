#pragma once

#include <map>
#include <string>

#include "tests/sim/checkers/referee.hpp"
#include "tests/sim/model/scheduler.hpp"

namespace taskworker::sim {

inline constexpr const char* kOutOfService = "node.kubernetes.io/out-of-service";

// kube-scheduler, the node lifecycle controller, PodGC and the garbage collector.
class ControlPlane {
 public:
  // Far shorter than Kubernetes' defaults, so that a short history meets them all.
  static constexpr Duration kUntilNotReady = 8s;
  static constexpr Duration kUntilEviction = 30s;
  static constexpr Duration kUntilPodGc = 10s;

  // `reports` says whether a kubelet of that node name is sending heartbeats.
  ControlPlane(Stage& stage, Referee& referee, std::function<bool(const std::string&)> reports);

  // Writes the phase Failed and nothing else, as PodGC and other controllers do.
  void write_failed(const Ref& ref);
  void evict(const Ref& ref, const char* reason);

  Scheduler scheduler;

 private:
  void tick();
  void watch_heartbeats();
  void collect_from_lost_node(const Pod& pod);
  void collect_garbage();
  void collect_dra_garbage();

  Stage& stage_;
  ApiServer& api_;
  Referee& referee_;
  std::function<bool(const std::string&)> reports_;
  std::map<std::string, Instant> heard_at_;
  std::map<std::string, Instant> existed_at_;
};

}  // namespace taskworker::sim
