#include "controller/reconcile/task_reconciler.hpp"

#include <algorithm>
#include <limits>

#include "controller/telemetry/events.hpp"
#include "core/lifecycle/gang.hpp"
#include "core/lifecycle/outcome.hpp"
#include "core/scheduler/fenced_nodes.hpp"

namespace taskworker {
namespace {

using Lane = WorkQueue::Lane;
using Outcome = WorkQueue::Outcome;

DiscardedState state_of(const Task& task) { return {task.spec->owner, task.ref.uid}; }

}  // namespace

TaskReconciler::TaskReconciler(const Dependencies& dependencies) : uses_(dependencies) {
  const auto enqueue = [this](const Uid& task) { uses_.queue.enqueue(task); };
  // Only the first in an owner's queue can be waiting for a hold, but all of them name a fence.
  const auto enqueue_behind = [this, enqueue](std::size_t count) {
    return [=, this](const Hold& hold) {
      std::ranges::for_each(uses_.cache.owners.waiting_for(hold.lock, count), enqueue);
    };
  };
  uses_.cache.task_changed.listen([this](const Uid& task) { uses_.queue.enqueue_changed(task); });
  uses_.cache.task_removed.listen([this](const Uid& task) {
    uses_.queue.forget(task);  // The reply in flight would bring it back.
    uses_.queue.enqueue(task);
  });
  uses_.cache.owner_advanced.listen(enqueue);
  uses_.worker_judged.listen([this](const Uid& worker) {
    const Uid& task = uses_.cache.workers.at(worker).task;
    if (uses_.cache.tasks.contains(task)) uses_.queue.enqueue(task);
  });
  uses_.holds.changed.listen(enqueue_behind(1));
  uses_.holds.fence_changed.listen(enqueue_behind(std::numeric_limits<std::size_t>::max()));
  uses_.admission.answered.listen(enqueue);
  uses_.placeholders.answered.listen(enqueue);
  uses_.preemptions.changed.listen(enqueue);
  uses_.admission.stall_changed.listen([this](const std::string& ns) {
    enqueue_unfinished([&](const Task& task) { return task.ref.ns == ns; });
  });
  for (auto* signal : {&uses_.cluster_changes.volumes, &uses_.admission.volume_moved}) {
    signal->listen([this, enqueue] {
      std::ranges::for_each(uses_.admission.waiting_with_volumes(), enqueue);
    });
  }
  uses_.cluster_changes.gpu_lost.listen(
      [this](const Hold& hold) { record_gpu_loss(uses_.events, hold.task, hold.grant); });
  uses_.cluster_changes.gpu_sick.listen(std::bind_front(record_sick_gpu, std::ref(uses_.events)));
  uses_.cluster_changes.sharing.listen(
      [this] { enqueue_unfinished([](const Task&) { return true; }); });
}

void TaskReconciler::enqueue_unfinished(const std::function<bool(const Task&)>& concerns) {
  for (const auto& [uid, state] : uses_.cache.tasks) {
    if (!is_final(state.task.status.phase) && concerns(state.task)) uses_.queue.enqueue(uid);
  }
}

void TaskReconciler::reconcile(const Uid& uid) {
  TaskState* state = lookup(uses_.cache.tasks, uid);
  if (!state) {
    uses_.admission.withdraw(uid);
    return uses_.queue.forget(uid);
  }
  RequeueAt requeue(time_on(uses_.loop));
  TaskView view = gather(*state, requeue.now());
  // Dropping an offer can be what lets the task ask for another.
  if (!wants_grant(view, requeue)) uses_.admission.stand_down(*state, view, requeue);
  check_offer(*state, requeue);
  if (wants_grant(view, requeue)) uses_.admission.apply(*state, view, requeue);
  perform(*state, decide(view, requeue));
  uses_.queue.requeue(uid, requeue);
}

TaskView TaskReconciler::gather(TaskState& state, Time now) const {
  const Task& task = state.task;
  TaskView view{.state = state, .max_reservation = uses_.policy.max_reservation};
  std::vector<const WorkerState*> workers;
  for (const Uid& uid : uses_.cache.workers_of_task[task.ref.uid]) {
    const WorkerState& worker = *workers.emplace_back(&uses_.cache.workers.at(uid).state);
    if (!worker.discharged || worker.step != WorkerStep::None) view.workers_remain = true;
  }
  const auto current = current_workers(task, workers);
  state.adopt(current, now);  // Each pod has its own hold by now.
  for (const WorkerState* worker : current)
    view.current.push_back({worker, fleet_.node(worker->worker.node())});
  if (const VolumeClaim* claim =
          may_have_left_state(task) ? uses_.volumes.staging_claim(task) : nullptr) {
    view.state_to_discard = std::ranges::count(claim->discarded, state_of(task)) == 0;
  }
  return view;
}

void TaskReconciler::check_offer(TaskState& state, RequeueAt& requeue) {
  const Uid& uid = state.task.ref.uid;
  if (!uses_.queue.busy(uid)) uses_.admission.withdraw_if_overtaken(state);
  const auto due = state.launch.due();
  if (!due || !requeue.reached(*due)) return;
  uses_.queue.forget(uid);
  uses_.admission.refuse(state,
                         {RefusalKind::Unanswered,
                          "the API server is slow to answer, as when an admission webhook hangs"},
                         Seconds::max());
}

PodOptions TaskReconciler::pod_options_for(const Task& task, const Assignment& offer) const {
  const auto& failed = uses_.cache.failed_after_running[OwnerLock(task.ref, task.spec->owner)];
  return {.fenced_nodes = nodes_to_avoid(offer.grant, fleet_.ledger()),
          .failed_tasks = uses_.volumes.discarded_states(task, failed),
          .max_grace = uses_.policy.max_grace,
          .mixed_nodes = nodes_that_mislabel_memory(offer.grant, task.spec->needs, fleet_),
          .check_runtime = checked_runtimes_.needs_check(task, offer)};
}

void TaskReconciler::perform(const TaskState& state, Decision decision) {
  const Task& task = state.task;
  const Launch& launch = state.launch;
  switch (decision.step) {
    case TaskStep::None: return;
    case TaskStep::AddFinalizer:
      return add_finalizer(task, launch.offers().empty() ? Lane::Background : Lane::Urgent);
    case TaskStep::CheckTemplate: return check_template(task);
    case TaskStep::CreatePod: return create_pod(task, launch.offers().front());
    case TaskStep::FindPod: return find_pod(task, decision.sought);
    case TaskStep::ConfirmLeadership: return confirm_leadership(task, launch.pods());
    case TaskStep::WriteStatus: return write_status(task, decision.status);
    case TaskStep::DiscardState: return discard_state(task);
    case TaskStep::Release: return remove_finalizer(task);
    case TaskStep::Delete: return remove(task);
  }
}

template <class T, class Start, class Then>
void TaskReconciler::request(const Task& task, Lane lane, Start start, Then then) {
  uses_.queue.request<T>(task.ref, lane, start,
                         [this, ref = task.ref, then](kube::Result<T> result) {
                           if (!result.ok())
                             return WorkQueue::outcome_of(result.error(), "task " + ref.path());
                           then(std::move(result.value()), uses_.cache.tasks.at(ref.uid));
                           return Outcome::Progress;
                         });
}

void TaskReconciler::add_finalizer(const Task& task, Lane lane) {
  request<Task>(
      task, lane, [&](auto reply) { return uses_.tasks.add_finalizer(task, std::move(reply)); },
      [this](Task patched, TaskState&) { uses_.cache.see(std::move(patched)); });
}

void TaskReconciler::check_template(const Task& task) {
  request<Creation>(
      task, Lane::DryRun,
      [&](auto reply) { return uses_.pods.check_template(task, std::move(reply)); },
      [this, began = time_on(uses_.loop)](const Creation& answer, TaskState& state) {
        const Seconds took = time_on(uses_.loop) - began;
        const auto* refusal = std::get_if<Refusal>(&answer);
        state.template_checked = true;
        if (!refusal) state.admitted = std::get<Pod>(answer).admitted;
        // Any other refusal may have passed by the time that the pod is created.
        if (refusal &&
            (refusal->kind == RefusalKind::Invalid || refusal->kind == RefusalKind::Unanswered)) {
          return uses_.admission.refuse(state, *refusal, took);
        }
        uses_.admission.pass_dry_run(state, took);
      });
}

void TaskReconciler::create_pod(const Task& task, const Assignment& offer) {
  uses_.queue.request<Creation>(
      task.ref, Lane::Urgent,
      [&](auto reply) {
        return uses_.pods.create_pod(task, offer, pod_options_for(task, offer), std::move(reply));
      },
      [this, uid = task.ref.uid, began = time_on(uses_.loop)](kube::Result<Creation> answer) {
        TaskState& state = uses_.cache.tasks.at(uid);
        const Time now = time_on(uses_.loop);
        state.template_checked = true;
        if (Pod* pod = std::get_if<Pod>(&answer.value())) {
          state.admitted = std::exchange(pod->admitted, nullptr);
          uses_.cache.see_ahead_of_watch(std::move(*pod));
        } else if (state.launch.in<Launch::Creating>()) {
          const Refusal& refusal = std::get<Refusal>(answer.value());
          if (refusal.kind == RefusalKind::TooManyPods) make_room_for(state);
          // It keeps its offer, and asks again in a moment.
          if (refusal.by_quota() && uses_.placeholders.give_way(state.task.ref.ns, now)) {
            return Outcome::Failure;
          }
          uses_.admission.refuse(state, refusal, now - began);
        }
        return Outcome::Progress;
      });
}

void TaskReconciler::make_room_for(const TaskState& state) {
  const Ref& task = state.task.ref;
  std::vector<const WorkerState*> in_namespace;
  for (const auto& [uid, record] : uses_.cache.workers) {
    if (record.state.worker.ref.ns == task.ns) in_namespace.push_back(&record.state);
  }
  uses_.cache.give_up_pods(pods_to_give_up(task, state.launch.offers().size(), in_namespace));
}

void TaskReconciler::find_pod(const Task& task, PodSearch sought) {
  uses_.queue.request<Pod>(
      task.ref, Lane::Urgent,
      [&](auto reply) {
        return uses_.pods.find_pod(task.ref, sought.attempt, sought.members, std::move(reply));
      },
      [this, ref = task.ref, sought](kube::Result<Pod> result) {
        if (!result.ok() && !result.error().not_found()) {
          return WorkQueue::outcome_of(result.error(), "task " + ref.path());
        }
        uses_.cache.tasks.at(ref.uid).note_search(sought);
        if (result.ok() && result.value().assignment->task.uid == ref.uid) {
          uses_.cache.see_ahead_of_watch(std::move(result.value()));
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
      [&](auto reply) { return uses_.election.confirm([reply] { reply(Done{}); }); },
      [pods, version = task.version](Done, TaskState& state) {
        state.launch.confirm(pods, version);
      });
}

void TaskReconciler::write_status(const Task& task, const TaskStatus& status) {
  const bool still_waiting = status.phase == Phase::Queued && task.status.phase == Phase::Queued &&
                             status.reservation == task.status.reservation;
  request<Task>(
      task, still_waiting ? Lane::Background : Lane::Urgent,
      [&](auto reply) { return uses_.tasks.write_status(task, status, std::move(reply)); },
      [this, before = Headline::of(task.status)](Task written, TaskState& state) {
        // The API server makes no new version for a write that changes nothing, as after clipping.
        if (written.version == state.task.version) state.task.status = written.status;
        if (state.launch.in<Launch::Confirmed>()) checked_runtimes_.note_starts(written);
        record_event(uses_.events, before, written);
        measure(uses_.metrics, before, written);
        uses_.cache.see(std::move(written));
      });
}

// The step stays due until the cache shows it, which is where the owner's next task looks.
void TaskReconciler::discard_state(const Task& task) {
  uses_.queue.request<Done>(
      task.ref, Lane::Background,
      [&](auto reply) {
        return uses_.claims.discard_state(*uses_.volumes.staging_claim(task), state_of(task),
                                          std::move(reply));
      },
      [subject = "task " + task.ref.path()](const kube::Result<Done>& result) {
        return result.ok() ? Outcome::Stale : WorkQueue::outcome_of(result.error(), subject);
      });
}

// These two replies carry no object, so the cache is told until the watch catches up.
void TaskReconciler::remove_finalizer(const Task& task) {
  request<Done>(
      task, Lane::Urgent,
      [&](auto reply) { return uses_.tasks.remove_finalizer(task, std::move(reply)); },
      [](Done, TaskState& state) { state.task.has_finalizer = false; });
}

void TaskReconciler::remove(const Task& task) {
  request<Done>(
      task, Lane::Background,
      [&](auto reply) { return uses_.tasks.delete_task(task, std::move(reply)); },
      [](Done, TaskState& state) { state.task.deleting = true; });
}

}  // namespace taskworker
