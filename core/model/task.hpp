#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/attempt.hpp"
#include "core/model/basics.hpp"
#include "core/model/scheduling_spec.hpp"

namespace taskworker {

struct Timeouts {
  std::optional<Seconds> queue;
  std::optional<Seconds> start;
  std::optional<Seconds> run;
};

// An entry of a template's resourceClaims.
struct DeviceClaimUse {
  std::string name;  // Of a ResourceClaim, or of a ResourceClaimTemplate.
  bool from_template = false;
};

// The immutable part of a TaskWorker's spec, resolved for its site.
struct TaskSpec {
  std::string hash;           // Of the immutable fields as the user wrote them.
  Rare<std::string> problem;  // Why it can never run, with the field and the fix.
  Rare<std::string> missing;  // What the controller's flags lack for it, and the fix.
  std::vector<std::string> warnings;

  std::string owner;     // Empty for a Coordinator, which takes no owner's turn.
  bool lasting = false;  // A Resident or a Coordinator: nobody should wait for it to finish.
  bool preemptible = false;
  bool keep_pod = true;  // After a success.
  int retries = 0;
  Timeouts timeouts;
  SchedulingSpec needs;
  std::vector<std::string> volume_claims;
  std::vector<DeviceClaimUse> device_claims;
  std::string runtime_class;
  Rare<std::string> staging;  // The name of the claim.
  bool torchrun = false;      // It names its number of nodes, so its pods get torchrun's variables.
  std::optional<Seconds> reserving;  // A reservation's length, for as long as it has no template.
  std::string pod_template;          // JSON text, which only the pod builder reads.
  std::string container;             // The worker's name: a webhook can reorder a pod's containers.
};

enum class Phase {
  Queued,
  Reserved,
  Starting,
  Running,
  Settling,
  Fenced,
  Succeeded,
  Failed,
  Cancelled
};

[[nodiscard]] constexpr bool is_final(Phase phase) {
  return phase == Phase::Succeeded || phase == Phase::Failed || phase == Phase::Cancelled;
}

struct Condition {
  enum class Type { Admitted, Completed, Staged, Settled, Published, Accepted };
  enum class Status { False, True, Unknown };

  Type type = Type::Admitted;
  Status status = Status::False;
  Explanation why;
  Time since;

  bool operator==(const Condition&) const = default;
};

struct Allocation {
  Grant grant;  // Of member 0.
  Time granted_at;
  std::vector<Grant> peers;  // The other members' nodes, ranks and IDs.

  bool operator==(const Allocation&) const = default;
};

// Resources held with no pod. It is written twice: first so that every later leader finds it, and
// again with its expiry once that is certain.
struct Reservation {
  Grant grant;
  std::optional<Time> expires_at;

  bool operator==(const Reservation&) const = default;
};

// The latest time that a task was stopped for another.
struct Preemption {
  Ref by;
  std::vector<std::string> nodes;  // Where room is kept for that one.
  Time at;
  int count = 0;  // Of all such times.

  bool operator==(const Preemption&) const = default;
};

struct TaskStatus {
  Phase phase = Phase::Queued;
  Explanation why;                   // Empty until the controller has written a status.
  std::string blocked_by;            // namespace/name of the one task that it waits for.
  std::optional<int> failed_member;  // Whose failure ended the latest attempt of a gang.
  std::vector<Condition> conditions;
  std::string spec_hash;
  int requested_gpus = 0;
  Rare<Allocation> allocation;    // The latest grant, kept after its release.
  Rare<Reservation> reservation;  // Until an attempt takes it over.
  std::optional<Time> reservation_ended_at;
  std::vector<Attempt> attempts;
  Rare<Preemption> preemption;
  std::vector<std::string> preempted;  // namespace/name of the latest tasks stopped for this one.
  Rare<StagedResult> result;
  std::int64_t gpu_seconds = 0;
  std::optional<Time> finished_at;
  std::optional<Time> receipt_at;

  bool operator==(const TaskStatus&) const = default;
};

// One snapshot of a TaskWorker.
struct Task {
  Ref ref;
  Version version = 0;
  Time created_at;

  // Orders tasks created within one second: the first version that any controller saw. It is kept
  // in an annotation, and decodes as 0 until then.
  Version sequence = 0;
  bool sequence_stored = false;

  bool provisional = false;  // Its meaning rests on flags that are not on record yet.
  bool restored = false;     // It is a copy of a task that a controller has seen.

  bool deleting = false;
  bool has_finalizer = false;  // It has our finalizer.
  std::vector<std::string> other_finalizers;
  bool server_side_applied = false;

  std::shared_ptr<const TaskSpec> spec;
  bool cancel = false;
  int priority = 0;
  std::optional<Seconds> ttl;
  Rare<Receipt> receipt;

  TaskStatus status;
};

}  // namespace taskworker
