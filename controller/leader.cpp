#include "controller/leader.hpp"

#include <fmt/core.h>

#include "controller/log.hpp"
#include "core/names.hpp"
#include "core/review.hpp"

namespace taskworker {

Leader::Leader(kube::Loop& loop, Cluster& cluster, kube::Election& election, const Policy& policy,
               Meter& meter, Surroundings& surroundings)
    : records_(loop, [this] { wake(); }),
      context_{loop,
               cluster,
               election,
               policy,
               meter,
               surroundings.fleet(),
               surroundings.volumes(),
               surroundings.quotas(),
               records_} {
  watches_.push_back(surroundings.observe(*this));
  rebuild();
}

// Subscribes, and calls `then` after the first list.
template <class T>
void Leader::watch(Handle (Cluster::*subscribe)(Feed<T>), Feed<T> feed,
                   std::function<void()> then) {
  feed.listed = [listed = std::move(feed.listed), then = std::move(then)](std::vector<T> objects,
                                                                          Version version) mutable {
    listed(std::move(objects), version);
    if (then) std::exchange(then, nullptr)();
  };
  watches_.push_back((context_.cluster.*subscribe)(std::move(feed)));
}

// The record of a worker moves from its pod to its task to its tombstone. Listing them in that
// order finds it even while a former leader is still moving it.
void Leader::rebuild() {
  const auto start = [this] {
    active_ = true;
    context_.fleet.adopt_stored_ids();
    admission_.recall_recent_use();
    log(Level::Info, fmt::format("ready, with {} tasks and {} workers", records_.tasks.size(),
                                 records_.workers.size()));
    wake();
  };
  const auto attestations = [=, this] {
    watch(&Cluster::watch_attestations, records_.attestation_feed(), start);
  };
  const auto tombstones = [=, this] {
    watch(&Cluster::watch_tombstones, records_.tombstone_feed(), attestations);
  };
  const auto tasks = [=, this] { watch(&Cluster::watch_tasks, records_.task_feed(), tombstones); };
  watch(&Cluster::watch_pods, records_.pod_feed(), tasks);
}

Census Leader::census() const {
  Census census;
  const Time now = time_on(context_.loop);
  for (const auto& [uid, record] : records_.tasks) census.count(record.task, now);
  census.count(context_.fleet);
  census.count_tenants(context_.fleet, admission_.recent_use(), context_.loop.wall_time());
  return census;
}

void Leader::wake() {
  if (active_ && !wakeup_) wakeup_ = context_.loop.after(kube::Duration(0), [this] { work(); });
}

void Leader::work() {
  while (work_once()) {
  }
  wakeup_ = {};
}

// The order matters: every hold is in the ledger before a task is looked at, and every task is in
// the queue before an offer is made.
bool Leader::work_once() {
  if (const auto worker = records_.worker_agenda.next()) {
    workers_.look_at(*worker);
  } else if (!records_.departed.empty()) {
    for (const Uid& task : std::exchange(records_.departed, {})) admission_.withdraw(task);
  } else if (const auto task = records_.task_agenda.next()) {
    tasks_.look_at(*task);
  } else if (const auto attestation = records_.attestation_agenda.next()) {
    look_at_attestation(*attestation);
  } else {
    return admission_.schedule() || inventories_.work_once();
  }
  return true;
}

void Leader::look_at_attestation(const Uid& uid) {
  const Attestation& attestation = records_.attestations.at(uid);
  if (attestation.status.state != Attestation::State::Pending) return;
  const WorkerRecord* record = lookup(records_.workers, attestation.attempt);
  const Attestation::Status status =
      record ? review(record->custody.worker, record->custody.verdict) : refuse_unknown();
  if (status == attestation.status) return;

  records_.attestation_agenda.request<Attestation>(
      {.uid = uid}, Agenda::Lane::Urgent,
      [&](auto reply) {
        return context_.cluster.write_status(attestation, status, std::move(reply));
      },
      [this, subject = "attestation " + attestation.name](kube::Result<Attestation> result) {
        if (!result.ok()) return Agenda::outcome_of(result.error(), subject);
        const Attestation::Status& written = result.value().status;
        log(Level::Info,
            fmt::format("{}: {}: {}", subject, name_of(written.state), written.why.message));
        records_.see(std::move(result.value()));
        return Agenda::Outcome::Progress;
      });
}

void Leader::node_changed(const std::string& name) {
  records_.see_node_change(name);
  room_changed();
}

void Leader::room_changed() {
  admission_.room_changed();
  wake();
}

void Leader::claims_changed() { admission_.claims_changed(); }

void Leader::sharing_toggled() {
  for (const auto& [uid, record] : records_.tasks) {
    if (!is_final(record.task.status.phase)) records_.task_agenda.mark(uid);
  }
}

}  // namespace taskworker
