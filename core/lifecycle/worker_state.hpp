#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/lifecycle/gang.hpp"
#include "core/model/policy.hpp"
#include "core/model/task.hpp"
#include "core/settlement/settlement.hpp"

namespace taskworker {

// What a worker's TaskWorker has on record about it. A pod is never run, deleted or released on
// the strength of what is only in memory.
enum class DesiredState {
  TaskMissing,  // The cache lacks the TaskWorker, which proves nothing.
  Pending,      // The TaskWorker is about to record it, or to record a stop.
  Run,
  Withdraw,  // Delete it, unless it has been bound after all.
  Stop,
  Settled,
  Orphan,  // No TaskWorker will ever record it.
};

enum class WorkerStep {
  None,
  ReadPod,
  ReadNode,
  ReadTask,
  ReadEvents,
  AddFinalizer,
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

// One worker as a leader keeps it, from its first sight until nothing of it is left.
struct WorkerState {
  Worker worker;
  Verdict verdict;
  DesiredState desired = DesiredState::Pending;
  WorkerStep step = WorkerStep::None;  // As last decided.
  bool discharged = false;             // It has settled, and that is on record wherever it can be.
  bool freed = false;                  // The agent's proof is on record.
  bool outstays = false;               // Long after that, its kubelet has still not ended the pod.
  // Its pod is not kept for the logs: they are not wanted, or a quota needs its place.
  bool unwanted = false;
  Time since;                 // Its start, or until then its grant.
  bool halt_refused = false;  // By the API server, so only a deletion can stop it.
  bool events_due = false;
  std::shared_ptr<const Tombstone> tombstone;
  Rare<std::string> outdated;  // Why another pod must take its place.
  // Member 0's address, which the other members of a gang wait for behind their gates.
  Rare<std::string> rendezvous;

  // What this leader has done about the ResourceClaim of a DRA grant. Both requests can be
  // repeated.
  enum class DeviceClaim { Unknown, Created, Deleted };
  DeviceClaim device_claim = DeviceClaim::Unknown;

  // Derives the verdict, the desired state and the flags. `task` and `node` are null if the
  // cache lacks them, and `task_gone` says that a live read found no task.
  void assess(const Task* task, bool task_gone, const Node* node, const Policy& policy,
              RequeueAt& requeue);

  // A refusal of the scheduler's stays on the pod while it then waits for an ephemeral volume,
  // which the next pod would have to wait for all over again.
  void await_volume(RequeueAt& requeue);
};

// The next request on a worker's behalf. `node` is as for `judge`.
WorkerStep next_step(const WorkerState& state, const Node* node, const Policy& policy);

// Member 0 of a gang starts first. This is the address for the others, once they may follow.
// `first` is its worker, or null.
std::optional<std::string> rendezvous_of(Gang gang, const Worker* first);

// The finished pods that make room for `count` more of the task: its own, then its namespace's
// oldest.
std::vector<Uid> pods_to_give_up(const Ref& task, std::size_t count,
                                 std::span<const WorkerState* const> in_namespace);

}  // namespace taskworker
