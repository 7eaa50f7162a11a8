#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/basics.hpp"
#include "core/grant.hpp"
#include "core/staging.hpp"

namespace taskworker {

// One entry of a pod's container statuses.
struct Container {
  enum class Kind { Worker, Main, Init, Ephemeral };  // Native sidecars are Init.
  enum class State { Waiting, Running, Terminated };

  std::string name;
  Kind kind = Kind::Worker;
  State state = State::Waiting;
  std::string reason;
  std::string message;  // Only while waiting: a termination message can hold logs.
  int exit_code = 0;
  int signal = 0;
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
};

struct Deletion {
  Time deadline;  // deletionTimestamp: the request's time plus the grace period.
  Seconds grace{};
};

// One snapshot of a worker's pod.
struct Pod {
  Ref ref;
  Version version = 0;
  Assignment assignment;  // With attempt 0 if the annotation is missing or damaged.
  std::vector<std::string> avoided_nodes;  // They were fenced when it was created unpinned.

  bool labelled = true;   // Without our label the watch does not see it.
  bool guarded = true;    // It has our finalizer.
  bool released = false;  // We marked it as settled when we took the finalizer off.
  bool gated = true;
  std::optional<Deletion> deletion;

  std::string node;                          // Empty until bound.
  std::optional<Time> bound_at;              // PodScheduled=True since.
  std::optional<std::string> unschedulable;  // The scheduler's message.

  std::string address;  // On the pod network, once it has one.

  bool terminal = false;                  // Phase Succeeded or Failed.
  std::optional<bool> sandbox_ready;      // PodReadyToStartContainers.
  std::optional<Explanation> rejection;   // status.reason and message, as in OutOfcpu or Evicted.
  std::optional<Explanation> disruption;  // DisruptionTarget=True.
  std::vector<Container> containers;
  RunnerReport report;  // From the worker container, once it has terminated.
};

// Stands in for a pod that vanished before its proof came, so that the fence outlives the
// TaskWorker and its namespace as well. It is cluster-scoped and named by the pod's UID.
struct Tombstone {
  Version version = 0;
  Ref pod;
  Assignment assignment;
  std::optional<Machine> last_boot;  // Read after the pod vanished: any later boot is proof.
};

}  // namespace taskworker
