#pragma once

#include <string>
#include <variant>

#include "core/attestation.hpp"
#include "core/devices.hpp"
#include "core/needs.hpp"
#include "core/node.hpp"
#include "core/node_inventory.hpp"
#include "core/pod.hpp"
#include "core/quota.hpp"
#include "core/refusal.hpp"
#include "core/sharing.hpp"
#include "core/task.hpp"
#include "core/volumes.hpp"
#include "kube/feed.hpp"
#include "kube/handle.hpp"
#include "kube/result.hpp"

namespace taskworker {

using kube::Done;
using kube::Feed;
using kube::Handle;
using kube::Reply;

enum class DeleteMode {
  Graceful,
  IfUnchanged,  // Graceful, and conditional on the snapshot's version.
  Force,        // No grace period.
};

// The pod, or why the API server did not create it. Never an error.
using Creation = std::variant<Pod, Refusal>;

struct Event {
  enum class Subject { Task, Pod };

  Subject subject = Subject::Task;
  Ref ref;
  bool warning = false;
  Explanation what;
};

// All that the controller asks of Kubernetes. `ApiCluster` speaks to an API server, and the
// simulator answers from a model. Destroying a handle drops the reply, but a write may still land.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual Handle watch_nodes(Feed<Node> feed) = 0;
  virtual Handle watch_neighbours(Feed<Neighbour> feed) = 0;
  virtual Handle watch_volume_claims(Feed<VolumeClaim> feed) = 0;
  virtual Handle watch_volumes(Feed<Volume> feed) = 0;
  virtual Handle watch_quotas(Feed<Quota> feed) = 0;
  virtual Handle watch_inventories(Feed<NodeInventory> feed) = 0;
  virtual Handle watch_shares(Feed<GpuShare> feed) = 0;
  // These two are empty on a cluster without DRA.
  virtual Handle watch_device_slices(Feed<DeviceSlice> feed) = 0;
  virtual Handle watch_device_claims(Feed<DeviceClaim> feed) = 0;
  virtual Handle watch_tasks(Feed<Task> feed) = 0;
  virtual Handle watch_pods(Feed<Pod> feed) = 0;  // A pod that loses our label is "removed".
  virtual Handle watch_tombstones(Feed<Tombstone> feed) = 0;
  virtual Handle watch_attestations(Feed<Attestation> feed) = 0;

  // Linearizable reads. An object of that name with another UID is "not found".
  virtual Handle read_node(const std::string& name, Reply<Node> reply) = 0;
  virtual Handle read_pod(const Ref& pod, Reply<Pod> reply) = 0;
  virtual Handle read_task(const Ref& task, Reply<Task> reply) = 0;
  // By name alone.
  virtual Handle find_pod(const Ref& task, int attempt, int member, Reply<Pod> reply) = 0;

  // Each is conditional on the task's UID and version.
  virtual Handle guard_task(const Task& task, Reply<Task> reply) = 0;  // Finalizer and marks.
  virtual Handle release_task(const Task& task, Reply<Done> reply) = 0;
  virtual Handle write_status(const Task& task, const TaskStatus& status, Reply<Task> reply) = 0;
  virtual Handle delete_task(const Task& task, Reply<Done> reply) = 0;

  // The pod is gated, guarded and labelled, and named from the task's UID, the attempt and the
  // member.
  virtual Handle create_pod(const Task& task, const Assignment& assignment,
                            const Precautions& precautions, Reply<Creation> reply) = 0;
  virtual Handle check_template(const Task& task, Reply<Creation> reply) = 0;  // A dry run of that.

  // Each is conditional on the pod's UID: another pod of that name is "not found".
  // Lifting a gate also tells a member of a gang where to find member 0.
  virtual Handle lift_gate(const Pod& pod, const std::string& rendezvous, Reply<Pod> reply) = 0;
  virtual Handle halt_pod(const Pod& pod, Reply<Pod> reply) = 0;  // Sets kHaltingDeadline.
  virtual Handle delete_pod(const Pod& pod, DeleteMode mode, Reply<Pod> reply) = 0;
  // Puts back the label, and the finalizer unless the snapshot shows a deletion.
  virtual Handle guard_pod(const Pod& pod, const Uid& task, Reply<Pod> reply) = 0;
  virtual Handle record_assignment(const Pod& pod, const Assignment& assignment,
                                   Reply<Pod> reply) = 0;
  // Takes off the finalizer and marks the pod as released, in one write.
  virtual Handle release_pod(const Pod& pod, Reply<Pod> reply) = 0;

  // Conditional on the claim's version.
  virtual Handle discard_state(const VolumeClaim& claim, const DiscardedState& state,
                               Reply<Done> reply) = 0;

  // The ResourceClaim of a DRA grant has its pod's name, and is owned by that pod.
  virtual Handle create_device_claim(const Ref& pod, const Assignment& assignment,
                                     Reply<Done> reply) = 0;
  virtual Handle delete_device_claim(const Ref& pod, Reply<Done> reply) = 0;

  virtual Handle create_inventory(const std::string& node, Reply<Done> reply) = 0;  // With no spec.
  // Each is conditional on the inventory's UID and version.
  virtual Handle write_status(const NodeInventory& inventory, const InventoryStatus& status,
                              Reply<Done> reply) = 0;
  virtual Handle delete_inventory(const NodeInventory& inventory, Reply<Done> reply) = 0;

  // Creates it if its version is 0, and otherwise replaces exactly that version.
  virtual Handle write_tombstone(const Tombstone& tombstone, Reply<Tombstone> reply) = 0;
  virtual Handle delete_tombstone(const Tombstone& tombstone, Reply<Done> reply) = 0;

  virtual Handle create_attestation(const Attestation& attestation, Reply<Attestation> reply) = 0;
  // Conditional on the attestation's UID and version.
  virtual Handle write_status(const Attestation& attestation, const Attestation::Status& status,
                              Reply<Attestation> reply) = 0;

  // Best effort: events are dropped rather than queued without bound.
  virtual void record(const Event& event) = 0;
};

}  // namespace taskworker
