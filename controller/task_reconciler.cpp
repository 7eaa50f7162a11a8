#include "controller/task_reconciler.hpp"

#include <algorithm>

#include "controller/announce.hpp"
#include "core/gang.hpp"
#include "core/outcome.hpp"
#include "core/precautions.hpp"

namespace taskworker {
namespace {

using Lane = Agenda::Lane;
using Outcome = Agenda::Outcome;

constexpr std::size_t kMostFailuresNamed = 32;

// The tasks that still exist, and then those that the claim remembers. Newest first.
std::vector<Uid> failed_tasks_of_owner(const Task& task, const Context& context) {
  std::vector<Uid> failed;
  const auto add = [&](const Uid& uid) {
    if (std::ranges::count(failed, uid) == 0) failed.push_back(uid);
  };
  const auto& existing = context.records.failed_after_running[Turn(task.ref, task.work->owner)];
  for (auto each = existing.rbegin(); each != existing.rend(); ++each) {
    if (failed.size() < kMostFailuresNamed) add(each->task);
  }
  if (const VolumeClaim* claim = context.volumes.staging_claim(task)) {
    for (auto each = claim->discarded.rbegin(); each != claim->discarded.rend(); ++each) {
      if (each->owner == task.work->owner && failed.size() < 2 * kMostFailuresNamed)
        add(each->task);
    }
  }
  return failed;
}

Precautions precautions_for(const Task& task, const Assignment& offer, const Context& context) {
  return {.fenced_nodes = nodes_to_avoid(offer.grant, context.fleet.ledger()),
          .failed_tasks = failed_tasks_of_owner(task, context),
          .max_grace = context.policy.max_grace};
}

DiscardedState state_of(const Task& task) { return {task.work->owner, task.ref.uid}; }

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
    admission_.extend_offer(*record);
    if (launch.offers.empty()) record->refusals.reset();
  }
  if (!situation.current.empty()) launch.name_taken = false;
  launch.dry_run_due = false;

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
  situation.max_reservation = context_.policy.max_reservation;
  if (may_have_left_state(record.task)) {
    const VolumeClaim* claim = context_.volumes.staging_claim(record.task);
    situation.state_to_discard =
        claim && std::ranges::count(claim->discarded, state_of(record.task)) == 0;
  }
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
    case TaskStep::DiscardState: return discard_state(task);
    case TaskStep::Release: return release(task);
    case TaskStep::Delete: return remove(task);
  }
}

template <class T, class Start, class Then>
void TaskReconciler::request(const Task& task, Lane lane, Start start, Then then) {
  context_.records.task_agenda.request<T>(
      task.ref, lane, start, [this, ref = task.ref, then](kube::Result<T> result) {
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
  request<Creation>(
      task, Lane::DryRun,
      [&](auto reply) { return context_.cluster.check_template(task, std::move(reply)); },
      [this, began = time_on(context_.loop)](const Creation& answer, TaskRecord& record) {
        const Seconds took = time_on(context_.loop) - began;
        const auto* refusal = std::get_if<Refusal>(&answer);
        record.launch.template_checked = true;
        // Any other refusal may have passed by the time that the pod is created.
        if (refusal &&
            (refusal->kind == RefusalKind::Invalid || refusal->kind == RefusalKind::Unanswered)) {
          return admission_.refuse(record, *refusal, took);
        }
        admission_.pass_dry_run(record, took);
      });
}

void TaskReconciler::create_pod(const Task& task, const Assignment& offer) {
  request<Creation>(
      task, Lane::Urgent,
      [&](auto reply) {
        return context_.cluster.create_pod(task, offer, precautions_for(task, offer, context_),
                                           std::move(reply));
      },
      [this, began = time_on(context_.loop)](Creation answer, TaskRecord& record) {
        record.launch.template_checked = true;
        if (Pod* pod = std::get_if<Pod>(&answer)) {
          context_.records.see_ahead_of_watch(std::move(*pod));
        } else if (!record.launch.offers.empty()) {
          admission_.refuse(record, std::get<Refusal>(answer), time_on(context_.loop) - began);
        }
      });
}

void TaskReconciler::find_pod(const Task& task, Launch::Search sought) {
  context_.records.task_agenda.request<Pod>(
      task.ref, Lane::Urgent,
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

// The step stays due until the cache shows it, which is where the owner's next task looks.
void TaskReconciler::discard_state(const Task& task) {
  context_.records.task_agenda.request<Done>(
      task.ref, Lane::Background,
      [&](auto reply) {
        return context_.cluster.discard_state(*context_.volumes.staging_claim(task), state_of(task),
                                              std::move(reply));
      },
      [subject = "task " + task.ref.path()](const kube::Result<Done>& result) {
        return result.ok() ? Outcome::Stale : Agenda::outcome_of(result.error(), subject);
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
