#pragma once

#include <string>
#include <variant>

#include "core/capacity/device_classes.hpp"
#include "core/capacity/devices.hpp"
#include "core/capacity/quota.hpp"
#include "core/capacity/sharing.hpp"
#include "core/capacity/volumes.hpp"
#include "core/model/attestation.hpp"
#include "core/model/node.hpp"
#include "core/model/node_inventory.hpp"
#include "core/model/node_report.hpp"
#include "core/model/placeholder.hpp"
#include "core/model/pod.hpp"
#include "core/model/refusal.hpp"
#include "core/model/scheduling_spec.hpp"
#include "core/model/task.hpp"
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
  enum class Subject { Task, Pod, Node };

  Subject subject = Subject::Task;
  Ref ref;
  bool warning = false;
  Explanation what;
};

// Starts a list and a watch of one kind.
template <class T>
using Source = std::function<Handle(Feed<T>)>;

struct Sources {
  Source<Node> nodes;
  Source<Neighbour> neighbours;
  Source<VolumeClaim> volume_claims;
  Source<Volume> volumes;
  Source<Quota> quotas;
  Source<NodeInventory> inventories;
  Source<GpuShare> shares;
  Source<NodeReport> reports;
  Source<DeviceSlice> device_slices;  // These four are empty on a cluster without DRA.
  Source<DeviceClaim> device_claims;
  Source<DeviceRequests> claim_templates;
  Source<DeviceClass> device_classes;
  Source<Task> tasks;
  Source<Pod> pods;  // A pod that loses our label is "removed".
  Source<Tombstone> tombstones;
  Source<Attestation> attestations;
  Source<Placeholder> placeholders;
};

// Linearizable reads. An object of that name with another UID is "not found".
class LiveReader {
 public:
  virtual ~LiveReader() = default;
  virtual Handle read_node(const std::string& name, Reply<Node> reply) = 0;
  virtual Handle read_pod(const Ref& pod, Reply<Pod> reply) = 0;
  virtual Handle read_task(const Ref& task, Reply<Task> reply) = 0;
  virtual Handle read_last_event(const Ref& pod, Reply<PodEvent> reply) = 0;
};

// Each write is conditional on the task's UID and version.
class TaskClient {
 public:
  virtual ~TaskClient() = default;
  virtual Handle add_finalizer(const Task& task, Reply<Task> reply) = 0;  // And our annotations.
  virtual Handle remove_finalizer(const Task& task, Reply<Done> reply) = 0;
  virtual Handle write_status(const Task& task, const TaskStatus& status, Reply<Task> reply) = 0;
  virtual Handle delete_task(const Task& task, Reply<Done> reply) = 0;
};

// A pod is gated, labelled and has our finalizer. It is named from its task, attempt and member.
class PodCreator {
 public:
  virtual ~PodCreator() = default;
  virtual Handle create_pod(const Task& task, const Assignment& assignment,
                            const PodOptions& options, Reply<Creation> reply) = 0;
  virtual Handle check_template(const Task& task, Reply<Creation> reply) = 0;  // A dry run of that.
  virtual Handle find_pod(const Ref& task, int attempt, int member, Reply<Pod> reply) = 0;
};

// Each write is conditional on the pod's UID: another pod of that name is "not found".
class PodClient {
 public:
  virtual ~PodClient() = default;
  virtual Handle patch_pod(const Pod& pod, const PodPatch& patch, Reply<Pod> reply) = 0;
  virtual Handle delete_pod(const Pod& pod, DeleteMode mode, Reply<Pod> reply) = 0;
};

class PlaceholderClient {
 public:
  virtual ~PlaceholderClient() = default;
  virtual Handle create_placeholder(const Task& task, const PlaceholderOptions& options,
                                    Reply<Ref> reply) = 0;
  virtual Handle delete_placeholder(const Ref& pod, Reply<Done> reply) = 0;  // By its UID.
};

class ClaimClient {
 public:
  virtual ~ClaimClient() = default;
  // The ResourceClaim of a DRA grant has its pod's name, and is owned by that pod.
  virtual Handle create_device_claim(const Ref& pod, const Assignment& assignment,
                                     Reply<Done> reply) = 0;
  virtual Handle delete_device_claim(const Ref& pod, Reply<Done> reply) = 0;
  // Conditional on the claim's version.
  virtual Handle discard_state(const VolumeClaim& claim, const DiscardedState& state,
                               Reply<Done> reply) = 0;
};

class InventoryClient {
 public:
  virtual ~InventoryClient() = default;
  virtual Handle create_inventory(const std::string& node, Reply<Done> reply) = 0;  // With no spec.
  // These two are conditional on the inventory's UID and version.
  virtual Handle write_status(const NodeInventory& inventory, const InventoryStatus& status,
                              Reply<Done> reply) = 0;
  virtual Handle delete_inventory(const NodeInventory& inventory, Reply<Done> reply) = 0;
};

class TombstoneClient {
 public:
  virtual ~TombstoneClient() = default;
  // Creates it if its version is 0, and otherwise replaces exactly that version.
  virtual Handle write_tombstone(const Tombstone& tombstone, Reply<Tombstone> reply) = 0;
  virtual Handle delete_tombstone(const Tombstone& tombstone, Reply<Done> reply) = 0;
};

class AttestationClient {
 public:
  virtual ~AttestationClient() = default;
  virtual Handle create_attestation(const Attestation& attestation, Reply<Attestation> reply) = 0;
  // Conditional on the attestation's UID and version.
  virtual Handle write_status(const Attestation& attestation, const Attestation::Status& status,
                              Reply<Attestation> reply) = 0;
};

class EventRecorder {
 public:
  virtual ~EventRecorder() = default;
  // Best effort: events are dropped rather than queued without bound.
  virtual void record(const Event& event) = 0;
};

// All that the controller asks of Kubernetes. `ApiCluster` speaks to an API server, and the
// simulator answers from a model. Destroying a handle drops the reply, but a write may still land.
// Only a replica and its leader see the whole: each reconciler gets the clients that it needs.
class Cluster : public LiveReader,
                public TaskClient,
                public PodCreator,
                public PodClient,
                public PlaceholderClient,
                public ClaimClient,
                public InventoryClient,
                public TombstoneClient,
                public AttestationClient,
                public EventRecorder {
 public:
  virtual Sources sources() = 0;
};

}  // namespace taskworker
