#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/basics.hpp"
#include "core/model/grant.hpp"
#include "core/model/scheduling_spec.hpp"
#include "core/model/staging.hpp"

namespace taskworker {

// One entry of a pod's container statuses.
struct Container {
  enum class Kind { Main, Init, Ephemeral };  // Native sidecars are Init.
  enum class State { Waiting, Running, Terminated };

  std::string name;
  Kind kind = Kind::Main;
  State state = State::Waiting;
  std::string reason;
  std::string message;  // Only while waiting: a termination message can hold logs.
  int exit_code = 0;
  int signal = 0;
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
  bool has_post_start_hook = false;
  RunnerReport report;  // Once it has terminated.

  bool operator==(const Container&) const = default;
};

struct Deletion {
  Time deadline;  // deletionTimestamp: the request's time plus the grace period.
  Seconds grace{};
  bool restamped = false;  // The kubelet has deleted it again, which overwrites the two above.
};

// The activeDeadlineSeconds with which we stop a pod that is to stay for its logs.
inline constexpr Seconds kHaltingDeadline{1};

// One snapshot of a worker's pod.
struct Pod {
  Ref ref;
  Version version = 0;
  // With attempt 0 if the annotation is missing or damaged. A Worker keeps its own in its place.
  Rare<Assignment> assignment = Assignment{};
  std::vector<std::string> avoided_nodes;  // They were fenced when it was created unpinned.

  std::optional<Resources> load;              // As admitted, which can differ from its grant's.
  std::vector<std::string> volume_claims;     // As namespace/name.
  std::vector<std::string> ephemeral_claims;  // Likewise. They go with the pod.
  // Only in the answer to its creation, and only if admission has changed what it needs.
  std::shared_ptr<const SchedulingSpec> admitted;

  int priority = 0;                 // Of its PriorityClass.
  std::int64_t gpu_memory_mib = 0;  // The least that the agent accepts of the kubelet's choice.
  bool has_init_containers = false;
  bool has_companions = false;  // Beside the worker: main or ephemeral containers, or sidecars.

  bool labelled = true;       // Without our label the watch does not see it.
  bool has_finalizer = true;  // It has our finalizer.
  bool released = false;      // We marked it as settled when we took the finalizer off.
  bool gated = true;
  std::optional<Deletion> deletion;
  Seconds grace{};                         // terminationGracePeriodSeconds.
  std::optional<Seconds> active_deadline;  // Counts from `accepted_at`.

  std::string node;                 // Empty until bound.
  std::optional<Time> bound_at;     // PodScheduled=True since.
  Rare<std::string> unschedulable;  // The scheduler's message.
  bool nominated = false;           // The scheduler is evicting other pods for it.

  std::optional<Time> accepted_at;  // By its kubelet: status.startTime.
  std::string address;              // On the pod network, once it has one.

  bool terminal = false;              // Phase Succeeded or Failed.
  std::optional<bool> sandbox_ready;  // PodReadyToStartContainers.
  std::optional<Time> sandbox_changed_at;
  std::optional<Time> readiness_changed_at;  // ContainersReady.
  Rare<Explanation> rejection;   // status.reason and message, as in OutOfcpu or Evicted.
  Rare<Explanation> disruption;  // DisruptionTarget=True.
  std::vector<Container> containers;

  [[nodiscard]] bool any_container_is(Container::State state) const {
    return std::ranges::count(containers, state, &Container::state) > 0;
  }
};

// What the latest Event about a pod says of its start. Its status shows a pull and a hang alike.
struct PodEvent {
  enum class Kind { Other, Pulling, Complaint };

  Kind kind = Kind::Other;
  std::string message;
};

// The changes that the controller makes to a worker's pod.
namespace patch {
struct LiftGate {
  std::string rendezvous;  // Where a member of a gang finds member 0.
};
struct Halt {};  // Sets kHaltingDeadline.
// Puts back the label, and the finalizer unless the snapshot shows a deletion.
struct AddFinalizer {
  Uid task;
};
struct RecordAssignment {
  Assignment assignment;
};
struct Release {};  // Takes off the finalizer and marks the pod as released, in one write.
}  // namespace patch
using PodPatch = std::variant<patch::LiftGate, patch::Halt, patch::AddFinalizer,
                              patch::RecordAssignment, patch::Release>;

// Stands in for a pod that vanished before its proof came, so that the fence outlives the
// TaskWorker and its namespace as well. It is cluster-scoped and named by the pod's UID.
struct Tombstone {
  Version version = 0;
  Ref pod;
  Assignment assignment;
  std::optional<Machine> last_boot;  // Read after the pod vanished: any later boot is proof.
};

}  // namespace taskworker
