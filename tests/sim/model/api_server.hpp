#pragma once

#include <optional>
#include <set>

#include "controller/clients/cluster.hpp"
#include "kube/lease.hpp"
#include "tests/sim/model/clock.hpp"
#include "tests/sim/model/table.hpp"
#include "tests/sim/model/truth.hpp"

namespace taskworker::sim {

using kube::Result;

inline constexpr Version kAnyVersion = 0;
inline constexpr const char* kLeaseName = "leader";
inline constexpr const char* kOrphanFinalizer = "orphan";
inline constexpr const char* kForegroundFinalizer = "foregroundDeletion";

// The ResourceClaim of a DRA grant. It has the name of the pod that owns it.
struct WorkerClaim {
  Ref pod;
  std::vector<Device> devices;
  bool late = false;  // It was created after its pod had settled.
};

// The rules of the API server: versions, preconditions, finalizers, grace periods and quota.
class ApiServer {
  Version revision_ = 0;

 public:
  // Returns whether it changed anything: a write that does not keeps the version.
  template <class T>
  using Edit = std::function<bool(T&)>;

  explicit ApiServer(const Clock& clock);

  Uid new_uid(std::string_view kind);

  // Null if the name is free, or belongs to another UID.
  [[nodiscard]] const Task* find_task(const Ref& ref) const;
  [[nodiscard]] const Pod* find_pod(const Ref& ref) const;

  [[nodiscard]] const DeviceSlice* slice_of(const std::string& node) const;

  Result<Task> edit_task(const Ref& ref, Version version, const Edit<Task>& edit);
  // `cascade` is the garbage collector's finalizer, or null for a background deletion.
  Result<Task> delete_task(const Ref& ref, Version version, const char* cascade = nullptr);

  Creation create_pod(const Assignment& assignment, const PodOptions& options,
                      const Program& program);
  Result<Ref> create_placeholder(const Task& task, const PlaceholderOptions& options);
  Result<Pod> edit_pod(const Ref& ref, const Edit<Pod>& edit);
  Result<Pod> delete_pod(const Ref& ref, DeleteMode mode, Version version = kAnyVersion);

  void edit_node(const std::string& name, const Edit<Node>& edit);

  Result<Done> create_inventory(const std::string& node, const Override& spec);
  Result<Done> write_status(const NodeInventory& seen, const InventoryStatus& status);
  Result<Done> delete_inventory(const NodeInventory& seen);

  Result<Done> create_claim(const WorkerClaim& claim);
  Result<Done> delete_claim(const Ref& pod);

  Result<VolumeClaim> write_volume_claim(const VolumeClaim& claim);
  Result<Tombstone> write_tombstone(const Tombstone& tombstone);
  Result<Attestation> create_attestation(Attestation attestation);
  Result<Attestation> write_status(const Attestation& seen, const Attestation::Status& status);
  Result<kube::Lease> write_lease(const kube::Lease& lease);

  Table<Node> nodes{revision_};
  Table<Neighbour> neighbours{revision_};
  Table<VolumeClaim> claims{revision_};
  Table<Volume> volumes{revision_};
  Table<Quota> quotas{revision_};
  Table<NodeInventory> inventories{revision_};
  Table<GpuShare> shares{revision_};
  Table<NodeReport> reports{revision_};
  Table<DeviceSlice> slices{revision_};
  Table<DeviceClaim> allocations{revision_};  // Of all claims. A worker's has its pod's UID.
  Table<WorkerClaim> worker_claims{revision_};
  Table<DeviceRequests> claim_templates{revision_};
  Table<DeviceClass> device_classes{revision_};
  Table<Placeholder> placeholders{revision_};  // By UID.
  Table<Task> tasks{revision_};
  Table<Pod> pods{revision_};
  Table<Tombstone> tombstones{revision_};
  Table<Attestation> attestations{revision_};
  Table<kube::Lease> leases{revision_};

  struct Asking {
    Resources load;
    PlaceholderOptions options;
  };
  std::map<Uid, Asking> asked_by_placeholder;

  std::optional<int> pod_quota;
  bool quota_counts_finished_pods = false;
  // A webhook on the pods of one namespace.
  enum class Webhook { Denies, Hangs };
  std::map<std::string, Webhook> webhooks;
  std::set<Uid> orphans;  // Pods that have lost their owner reference.

 private:
  const Clock& clock_;
  int uids_ = 0;
};

// What kube-scheduler counts. An exact binding asks nothing of the device plugin.
Resources requests_of(const Pod& pod);

Ref name_of_pod(const Ref& task, int attempt, int member);  // With no UID.

inline kube::Error not_found() { return {404, "NotFound", "not found"}; }

template <class T>
Result<Done> without_value(const Result<T>& result) {
  return result.ok() ? Result<Done>(Done{}) : result.error();
}

template <class T>
Result<T> found(const T* object) {
  return object ? Result<T>(*object) : not_found();
}

}  // namespace taskworker::sim
