#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "controller/clients/cluster.hpp"
#include "controller/telemetry/metrics_recorder.hpp"
#include "core/model/policy.hpp"
#include "kube/election.hpp"
#include "kube/lease.hpp"
#include "kube/loop.hpp"

namespace taskworker {

struct Gauges;
class Leader;
class ClusterCache;

// One replica. It keeps its caches warm and stands for election, and while it leads it runs the
// cluster's TaskWorkers. It may be destroyed at any moment: the API server is its only store.
class Controller {
 public:
  struct Options {
    kube::Election::Options election;
    Policy policy;
  };

  // After `deposed` the replica must be destroyed, though not from inside that call.
  Controller(kube::Loop& loop, Cluster& cluster, kube::LeaseStore& leases, MetricsRecorder& metrics,
             Options options, std::function<void()> deposed);
  ~Controller();

  // Stops working and releases the Lease, so that a standby takes over at once.
  void shut_down(std::function<void()> done);

  // Whether it leads and has rebuilt its ledger.
  [[nodiscard]] bool active() const;

  // Whether it is active, or a standby with warm caches.
  [[nodiscard]] bool ready() const;

  // Only an active replica knows.
  [[nodiscard]] std::optional<Gauges> gauges() const;

  // How many tentative grants and unsettled workers its ledger holds.
  [[nodiscard]] std::size_t holds() const;

 private:
  void campaign();

  kube::Loop& loop_;
  Cluster& cluster_;
  kube::LeaseStore& leases_;
  MetricsRecorder& metrics_;
  Options options_;
  std::function<void()> deposed_;
  std::unique_ptr<ClusterCache> cluster_cache_;
  std::unique_ptr<kube::Election> election_;
  std::unique_ptr<Leader> leader_;
};

}  // namespace taskworker
