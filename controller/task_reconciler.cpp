#include "controller/task_reconciler.hpp"

#include <algorithm>

#include "controller/announce.hpp"
#include "core/gang.hpp"
#include "core/precautions.hpp"
#include "core/wording.hpp"

namespace taskworker {
namespace {

using Lane = Agenda::Lane;
using Outcome = Agenda::Outcome;

constexpr Seconds kLongestRefusalPause{30};
constexpr std::size_t kMostFailuresNamed = 32;

Precautions precautions_for(const Assignment& offer, const Context& context) {
  Precautions precautions{.fenced_nodes = nodes_to_avoid(offer.grant, context.fleet.ledger())};
  const auto& failed = context.records.failed_after_running[Turn(offer.task, offer.owner)];
  for (auto task = failed.rbegin(); task != failed.rend(); ++task) {
    if (precautions.failed_tasks.size() == kMostFailuresNamed) break;
    precautions.failed_tasks.push_back(task->task);
  }
  return precautions;
}

// The spec is immutable, so these refusals would come again for ever.
bool is_permanent(const kube::Error& error) {
  return error.invalid() ||
         (error.forbidden() && error.message.find("violates PodSecurity") != std::string::npos);
}

std::string rejection_of(const kube::Error& error) {
  return "The API server refuses this pod. Correct spec.template and submit the task again: " +
         excerpt(error.message);
}

}  // namespace

void TaskReconciler::look_at(const Uid& uid) {
  TaskRecord* record = lookup(context_.records.tasks, uid);
  if (!record) return context_.records.task_agenda.forget(uid);

  Situation situation = gather(*record);
  Launch& launch = record->launch;
  // Each pod has its own hold by now. It takes over an offer only if it carries that very grant.
  for (const Member& member : situation.current) {
    const Worker& worker = member.custody->worker;
    if (launch.reserving || std::erase(launch.offers, worker.assignment) == 0) continue;
    launch.pods.insert(worker.ref.uid);
    launch.confirmed = false;
    if (launch.offers.empty()) record->refusal.reset();
  }
  if (!situation.current.empty()) launch.name_taken = false;

  Alarm alarm(time_on(context_.loop));
  // Dropping an offer can be what lets the task ask for another.
  if (!wants_grant(situation, alarm)) admission_.withdraw(uid);
  if (wants_grant(situation, alarm)) situation.waiting = admission_.apply(*record, alarm);
  perform(*record, decide(situation, alarm));
  context_.records.task_agenda.set_alarm(uid, alarm);
}

Situation TaskReconciler::gather(const TaskRecord& record) const {
  const Records& records = context_.records;
  const TaskStatus& status = record.task.status;
  const Gang recorded = has_unsettled_attempt(status) ? latest_gang(status) : Gang();
  const auto is_current = [&](const Custody& custody) {
    if (recorded.empty()) return custody.claim == Claim::Pending;
    const auto entry = std::ranges::find(recorded, custody.worker.ref.uid, &Attempt::pod_uid);
    return entry != recorded.end() && !entry->evidence;
  };

  Situation situation{record.task, record.launch};
  std::map<std::pair<int, int>, const Custody*> candidates;  // By attempt and member.
  for (const Uid& uid : records.workers_of_task[record.task.ref.uid]) {
    const WorkerRecord& worker = records.workers.at(uid);
    const Custody& custody = worker.custody;
    if (!custody.discharged || worker.step != WorkerStep::None) situation.workers_remain = true;
    const Assignment& assignment = custody.worker.assignment;
    if (is_current(custody)) candidates[{assignment.attempt, assignment.member}] = &custody;
  }
  for (const auto& [place, custody] : candidates) {
    if (place.first != candidates.begin()->first.first) break;
    situation.current.push_back({custody, context_.fleet.node(custody->worker.node())});
  }
  return situation;
}

void TaskReconciler::perform(const TaskRecord& record, Decision decision) {
  const Task& task = record.task;
  const Launch& launch = record.launch;
  switch (decision.step) {
    case TaskStep::None: return;
    case TaskStep::Guard:
      return guard(task, launch.offers.empty() ? Lane::Background : Lane::Urgent);
    case TaskStep::CheckTemplate: return check_template(task);
    case TaskStep::CreatePod: return create_pod(task, launch.offers.front());
    case TaskStep::FindPod: return find_pod(task, decision.sought);
    case TaskStep::ConfirmLeadership: return confirm_leadership(task, launch.pods);
    case TaskStep::WriteStatus: return write_status(task, decision.status);
    case TaskStep::Release: return release(task);
    case TaskStep::Delete: return remove(task);
  }
}

template <class T, class Start, class Then>
void TaskReconciler::request(const Task& task, Lane lane, Start start, Then then) {
  context_.records.task_agenda.request<T>(
      task.ref.uid, lane, start, [this, ref = task.ref, then](kube::Result<T> result) {
        if (!result.ok()) return Agenda::outcome_of(result.error(), "task " + ref.path());
        then(std::move(result.value()), context_.records.tasks.at(ref.uid));
        return Outcome::Progress;
      });
}

void TaskReconciler::guard(const Task& task, Lane lane) {
  request<Task>(
      task, lane, [&](auto reply) { return context_.cluster.guard_task(task, std::move(reply)); },
      [this](Task guarded, TaskRecord&) { context_.records.see(std::move(guarded)); });
}

void TaskReconciler::check_template(const Task& task) {
  context_.records.task_agenda.request<Done>(
      task.ref.uid, Lane::Background,
      [&](auto reply) { return context_.cluster.check_template(task, std::move(reply)); },
      [this, uid = task.ref.uid](const kube::Result<Done>& result) {
        // Any other error will show when the pod is created.
        Launch& launch = context_.records.tasks.at(uid).launch;
        launch.template_checked = true;
        if (!result.ok() && is_permanent(result.error())) {
          launch.rejection = rejection_of(result.error());
        }
        return Outcome::Progress;
      });
}

void TaskReconciler::create_pod(const Task& task, const Assignment& offer) {
  context_.records.task_agenda.request<Pod>(
      task.ref.uid, Lane::Urgent,
      [&](auto reply) {
        return context_.cluster.create_pod(task, offer, precautions_for(offer, context_),
                                           std::move(reply));
      },
      [this, uid = task.ref.uid](kube::Result<Pod> result) {
        TaskRecord& record = context_.records.tasks.at(uid);
        record.launch.template_checked = true;
        if (result.ok()) {
          context_.records.see_ahead_of_watch(std::move(result.value()));
        } else if (!record.launch.offers.empty()) {
          refuse(record, result.error());
        }
        return Outcome::Progress;
      });
}

void TaskReconciler::find_pod(const Task& task, Launch::Search sought) {
  context_.records.task_agenda.request<Pod>(
      task.ref.uid, Lane::Urgent,
      [&](auto reply) {
        return context_.cluster.find_pod(task.ref, sought.attempt, sought.members,
                                         std::move(reply));
      },
      [this, ref = task.ref, sought, nodes = task.work->needs.nodes](kube::Result<Pod> result) {
        if (!result.ok() && !result.error().not_found()) {
          return Agenda::outcome_of(result.error(), "task " + ref.path());
        }
        Launch& launch = context_.records.tasks.at(ref.uid).launch;
        launch.sought = {sought.attempt, sought.members + 1};
        // A search that the task's end did not prompt is too early to count for it.
        if (launch.sought.members == nodes && std::exchange(launch.name_taken, false)) {
          launch.sought = {};
        }
        if (result.ok() && result.value().assignment.task.uid == ref.uid) {
          context_.records.see_ahead_of_watch(std::move(result.value()));
        }
        return Outcome::Progress;
      });
}

// Dropping the offer is safe even if the pod was created after all: it is gated, and with no offer
// to take over it is withdrawn.
void TaskReconciler::refuse(TaskRecord& record, const kube::Error& error) {
  admission_.withdraw(record.task.ref.uid);
  record.launch.name_taken = error.conflict();
  if (is_permanent(error)) {
    record.launch.rejection = rejection_of(error);
    return;
  }
  const int count = record.refusal ? record.refusal->count + 1 : 0;
  const Seconds pause = std::min(kLongestRefusalPause, Seconds(1 << std::min(count, 8)));
  record.refusal = {{error.forbidden() ? "PodForbidden" : "PodNotCreated",
                     "Its pod could not be created, so it holds nothing and will try again: " +
                         excerpt(error.message)},
                    time_on(context_.loop) + pause + Seconds(1),
                    count};
}

// Every successor lists pods and tasks after its election. If we still lead now that the pods or
// the reservation exist, they will all find its grant, and we may commit it however long we are
// paused.
void TaskReconciler::confirm_leadership(const Task& task, const std::set<Uid>& pods) {
  request<Done>(
      task, Lane::Urgent,
      [&](auto reply) { return context_.election.confirm([reply] { reply(Done{}); }); },
      [pods, version = task.version](Done, TaskRecord& record) {
        record.launch.confirmed = record.launch.pods == pods;
        record.launch.confirmed_at = version;
      });
}

void TaskReconciler::write_status(const Task& task, const TaskStatus& status) {
  const bool still_waiting = status.phase == Phase::Queued && task.status.phase == Phase::Queued &&
                             status.reservation == task.status.reservation;
  request<Task>(
      task, still_waiting ? Lane::Background : Lane::Urgent,
      [&](auto reply) { return context_.cluster.write_status(task, status, std::move(reply)); },
      [this, before = Headline::of(task.status)](Task written, TaskRecord& record) {
        // The API server makes no new version for a write that changes nothing, as after clipping.
        if (written.version == record.task.version) record.task.status = written.status;
        announce(context_.cluster, before, written);
        measure(context_.meter, before, written);
        context_.records.see(std::move(written));
      });
}

// These two replies carry no object, so the cache is told until the watch catches up.
void TaskReconciler::release(const Task& task) {
  request<Done>(
      task, Lane::Urgent,
      [&](auto reply) { return context_.cluster.release_task(task, std::move(reply)); },
      [](Done, TaskRecord& record) { record.task.guarded = false; });
}

void TaskReconciler::remove(const Task& task) {
  request<Done>(
      task, Lane::Background,
      [&](auto reply) { return context_.cluster.delete_task(task, std::move(reply)); },
      [](Done, TaskRecord& record) { record.task.deleting = true; });
}

}  // namespace taskworker
