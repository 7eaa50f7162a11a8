#pragma once

#include "controller/cluster.hpp"
#include "controller/meter.hpp"
#include "controller/records.hpp"
#include "core/fleet.hpp"
#include "core/policy.hpp"
#include "core/volumes.hpp"
#include "kube/election.hpp"
#include "kube/loop.hpp"

namespace taskworker {

// What the parts of one leader share.
struct Context {
  kube::Loop& loop;
  Cluster& cluster;
  kube::Election& election;
  const Policy& policy;
  Meter& meter;
  Fleet& fleet;
  const Volumes& volumes;
  const Quotas& quotas;
  Records& records;
};

}  // namespace taskworker
