#include "controller/leader.hpp"

#include <fmt/core.h>

#include "controller/telemetry/log.hpp"

namespace taskworker {

Leader::Leader(kube::Loop& loop, Cluster& cluster, kube::Election& election, const Policy& policy,
               MetricsRecorder& metrics, ClusterCache& cluster_cache)
    : loop_(loop),
      cluster_cache_(cluster_cache),
      sources_(cluster.sources()),
      preemptions_(policy, cluster_cache.fleet, cluster_cache.quotas, cache_.tasks),
      admission_({.policy = policy,
                  .volumes = cluster_cache.volumes,
                  .device_classes = cluster_cache.device_classes,
                  .quotas = cluster_cache.quotas,
                  .owners = cache_.owners,
                  .tasks = cache_.tasks,
                  .holds = holds_,
                  .placeholders = placeholders_,
                  .preemptions = preemptions_}),
      handovers_(loop, metrics),
      workers_({.queue = worker_queue_,
                .loop = loop,
                .policy = policy,
                .election = election,
                .cache = cache_,
                .cluster_changes = cluster_cache.changes,
                .volumes = cluster_cache.volumes,
                .holds = holds_,
                .reader = cluster,
                .pods = cluster,
                .claims = cluster,
                .tombstones = cluster,
                .attestations = cluster,
                .events = cluster,
                .handovers = handovers_}),
      tasks_({.queue = task_queue_,
              .loop = loop,
              .policy = policy,
              .election = election,
              .cache = cache_,
              .cluster_changes = cluster_cache.changes,
              .volumes = cluster_cache.volumes,
              .worker_judged = workers_.judged,
              .holds = holds_,
              .admission = admission_,
              .placeholders = placeholders_,
              .preemptions = preemptions_,
              .tasks = cluster,
              .pods = cluster,
              .claims = cluster,
              .events = cluster,
              .metrics = metrics}),
      placeholder_pods_({.queue = placeholder_queue_,
                         .loop = loop,
                         .cache = cache_,
                         .placeholders = placeholders_,
                         .pods = cluster}),
      attestations_({.queue = attestation_queue_,
                     .cache = cache_,
                     .worker_judged = workers_.judged,
                     .attestations = cluster}),
      inventories_({.queue = inventory_queue_,
                    .loop = loop,
                    .fleet = cluster_cache.fleet,
                    .inventories = cluster}) {
  cluster_cache.changes.capacity.listen([this] {
    admission_.capacity_changed();
    wake();
  });
  preemptions_.look_again_at.listen([this](Time at) {
    next_victim_ =
        loop_.after(at - loop_.wall_time(), [this] { cluster_cache_.changes.capacity(); });
  });
  admission_.offered.listen([this](const TaskState& state) {
    handovers_.offered(state.task.ref.uid, state.launch.offers());
  });
  cache_.task_removed.listen([this](const Uid& task) { handovers_.forget(task); });
  workers_.refused_on.listen([this](const std::string& node) { cluster_cache_.rest(node); });
  watches_.push_back(sources_.placeholders(placeholder_pods_.feed()));
  rebuild();
}

Leader::~Leader() { cluster_cache_.changes = {}; }

// Subscribes, and calls `then` after the first list.
template <class T>
void Leader::watch(const Source<T>& source, Feed<T> feed, std::function<void()> then) {
  feed.listed = [listed = std::move(feed.listed), then = std::move(then)](std::vector<T> objects,
                                                                          Version version) mutable {
    listed(std::move(objects), version);
    if (then) std::exchange(then, nullptr)();
  };
  watches_.push_back(source(std::move(feed)));
}

// The record of a worker moves from its pod to its task to its tombstone. Listing them in that
// order finds it even while a former leader is still moving it.
void Leader::rebuild() {
  const auto start = [this] {
    active_ = true;
    cluster_cache_.fleet.adopt_stored_ids();
    for (const auto& [uid, state] : cache_.tasks) holds_.recall_use_of(state.task);
    preemptions_.recall();
    log(Level::Info, fmt::format("ready, with {} tasks and {} workers", cache_.tasks.size(),
                                 cache_.workers.size()));
    wake();
  };
  const auto attestations = [=, this] {
    watch(sources_.attestations, cache_.attestation_feed(), start);
  };
  const auto tombstones = [=, this] {
    watch(sources_.tombstones, cache_.tombstone_feed(), attestations);
  };
  const auto tasks = [=, this] { watch(sources_.tasks, cache_.task_feed(), tombstones); };
  watch(sources_.pods, cache_.pod_feed(), tasks);
}

Gauges Leader::gauges() const {
  Gauges gauges;
  for (const auto& [uid, state] : cache_.tasks) gauges.count(state.task, time_on(loop_));
  gauges.count(cluster_cache_.fleet);
  gauges.count_tenants(cluster_cache_.fleet, holds_.recent_use(), loop_.wall_time());
  return gauges;
}

void Leader::wake() {
  if (!active_ || wakeup_) return;
  wakeup_ = loop_.after(kube::Duration(0), [this] {
    while (work_once()) {
    }
    wakeup_ = {};
  });
}

// The order matters: every hold is in the ledger before a task is reconciled, and every task is in
// the queue before an offer is made.
bool Leader::work_once() {
  if (const auto worker = worker_queue_.next()) {
    workers_.reconcile(*worker);
  } else if (const auto task = task_queue_.next()) {
    tasks_.reconcile(*task);
  } else if (const auto attestation = attestation_queue_.next()) {
    attestations_.reconcile(*attestation);
  } else if (admission_.schedule()) {
    handovers_.scheduled();
  } else if (const auto waiting = placeholder_queue_.next()) {
    placeholder_pods_.reconcile(*waiting);
  } else {
    return inventories_.work_once();
  }
  return true;
}

}  // namespace taskworker
