#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/policy.hpp"
#include "core/settlement.hpp"
#include "core/task.hpp"

namespace taskworker {

// What a worker's TaskWorker has on record about it. A pod is never run, deleted or released on
// the strength of what is only in memory.
enum class Claim {
  TaskMissing,  // The cache lacks the TaskWorker, which proves nothing.
  Pending,      // The TaskWorker is about to record it, or to record a stop.
  Run,
  Withdraw,  // Delete it, unless it has been bound after all.
  Stop,
  Settled,
  Stray,  // No TaskWorker will ever record it.
};

// One worker as the controller keeps it, from its first sight until nothing of it is left.
struct Custody {
  Worker worker;
  Verdict verdict;
  Claim claim = Claim::Pending;
  bool discharged = false;  // It has settled, and that is on record wherever it can be.
  // Its pod is not kept for the logs: its TaskWorker is going, or a quota needs its place.
  bool unwanted = false;
  bool halt_refused = false;  // By the API server, so only a deletion can stop it.
  std::shared_ptr<const Tombstone> tombstone;
  std::optional<std::string> outdated;  // Why another pod must take its place.
  // Member 0's address, which the other members of a gang wait for behind their gates.
  std::optional<std::string> rendezvous;

  // What this leader has done about the ResourceClaim of a DRA grant. Both requests can be
  // repeated.
  enum class DeviceClaim { Unknown, Created, Deleted };
  DeviceClaim device_claim = DeviceClaim::Unknown;

  // Derives the verdict, the claim and the two flags. `task` and `node` are null if the cache lacks
  // them, and `task_gone` says that a live read found no task.
  void assess(const Task* task, bool task_gone, const Node* node, const Policy& policy,
              Alarm& alarm);
};

enum class WorkerStep {
  None,
  ReadPod,
  ReadNode,
  ReadTask,
  Guard,
  RecordMachine,
  CreateDeviceClaim,
  DeleteDeviceClaim,
  LiftGate,
  Halt,  // Stop it, and leave it for its logs.
  Delete,
  DeleteIfUnchanged,
  ForceDelete,
  Release,
  WriteTombstone,
  DeleteTombstone,
  Attest,
};

// The next request on a worker's behalf. `node` is as for `judge`.
WorkerStep next_step(const Custody& custody, const Node* node, const Policy& policy);

}  // namespace taskworker
