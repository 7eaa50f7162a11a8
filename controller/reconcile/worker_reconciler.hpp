#pragma once

#include "controller/cache/cluster_cache.hpp"
#include "controller/cache/task_cache.hpp"
#include "controller/reconcile/work_queue.hpp"
#include "controller/telemetry/handover_timer.hpp"
#include "core/admission/holds.hpp"
#include "kube/election.hpp"

namespace taskworker {

// Judges one worker, keeps its hold in the ledger, and makes the requests that concern its pod.
class WorkerReconciler {
 public:
  struct Dependencies {
    WorkQueue& queue;
    const kube::Loop& loop;
    const Policy& policy;
    kube::Election& election;
    TaskCache& cache;
    ClusterCache::Changes& cluster_changes;
    const Volumes& volumes;
    Holds& holds;
    LiveReader& reader;
    PodClient& pods;
    ClaimClient& claims;
    TombstoneClient& tombstones;
    AttestationClient& attestations;
    EventRecorder& events;
    HandoverTimer& handovers;
  };

  explicit WorkerReconciler(const Dependencies& dependencies);

  void reconcile(const Uid& uid);

  Signal<const Uid&> judged;              // This worker's state is up to date.
  Signal<const std::string&> refused_on;  // This node's kubelet has turned a worker away.

 private:
  void enqueue_workers_of(const Uid& task);
  void attach_attestation(Worker& worker) const;
  void assess(WorkerRecord& record, const Node* node, RequeueAt& requeue) const;
  void arrange_rendezvous(WorkerRecord& record);
  void update_hold(WorkerRecord& record);
  void perform(const WorkerRecord& record);

  void patch_pod(const Worker& worker, const PodPatch& change);
  void read_pod(const Worker& worker);
  void read_node(const Worker& worker);
  void read_task(const Worker& worker);
  void read_events(const Worker& worker);
  void confirm_leadership(const Worker& worker, WorkerStep step);
  void create_device_claim(const Worker& worker);
  void delete_device_claim(const Worker& worker);
  void write_tombstone(const WorkerState& state);
  void delete_tombstone(const WorkerState& state);
  void attest(const Worker& worker);

  template <class Start>
  void change_pod(const Worker& worker, Start start);

  // Makes a request. `finish` gets the worker's record and the value, or nullopt for "not found".
  template <class T, class Start, class Finish>
  void request(const Worker& worker, Start start, Finish finish);

  Dependencies uses_;
  const Fleet& fleet_ = uses_.holds.fleet();
};

}  // namespace taskworker
