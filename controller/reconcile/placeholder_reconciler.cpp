#include "controller/reconcile/placeholder_reconciler.hpp"

#include "controller/telemetry/log.hpp"

namespace taskworker {

PlaceholderReconciler::PlaceholderReconciler(const Dependencies& dependencies)
    : uses_(dependencies) {
  uses_.placeholders.changed.listen([this](const Uid& task) { uses_.queue.enqueue(task); });
}

Feed<Placeholder> PlaceholderReconciler::feed() {
  const auto enqueue = [this](const Placeholder& pod) { uses_.queue.enqueue_changed(pod.task); };
  return pods_.feed([](const Placeholder& pod) { return std::pair(pod.task, pod.ref.uid); },
                    {.changed = enqueue, .removed = enqueue});
}

void PlaceholderReconciler::reconcile(const Uid& task) {
  // Until a creation is answered, its pod would pass for a stranger.
  if (uses_.queue.busy(task)) return;
  std::vector<const Placeholder*> pods;
  for (auto entry = pods_.store().lower_bound({task, Uid()});
       entry != pods_.store().end() && entry->first.first == task; ++entry) {
    if (!entry->second.deleting) pods.push_back(&entry->second);
  }
  RequeueAt requeue(time_on(uses_.loop));
  const Placeholders::Step step = uses_.placeholders.next_step(task, pods, requeue);
  if (step.remove) return remove(task, *step.remove);
  if (step.create) return create(uses_.cache.tasks.at(task));
  if (!requeue.next()) return uses_.queue.forget(task);
  uses_.queue.requeue(task, requeue);
}

void PlaceholderReconciler::create(const TaskState& state) {
  const PlaceholderOptions& options = state.placeholder->wanted.value();
  uses_.queue.request<Ref>(
      state.task.ref, WorkQueue::Lane::Background,
      [&](auto reply) {
        return uses_.pods.create_placeholder(state.task, options, std::move(reply));
      },
      [this, task = state.task.ref, options](const kube::Result<Ref>& result) {
        if (!result.ok()) {
          log(Level::Info, "task " + task.path() + ": no placeholder: " + result.error().message);
        }
        uses_.placeholders.note_creation(task.uid,
                                         result.ok() ? std::optional(result.value()) : std::nullopt,
                                         options, time_on(uses_.loop));
        return WorkQueue::Outcome::Progress;
      });
}

// The step stays due until the watch shows the pod gone.
void PlaceholderReconciler::remove(const Uid& task, const Ref& pod) {
  uses_.queue.request<Done>(
      {pod.ns, pod.name, task}, WorkQueue::Lane::Urgent,
      [&](auto reply) { return uses_.pods.delete_placeholder(pod, std::move(reply)); },
      [subject = "placeholder " + pod.path()](const kube::Result<Done>& result) {
        return result.ok() ? WorkQueue::Outcome::Stale
                           : WorkQueue::outcome_of(result.error(), subject);
      });
}

}  // namespace taskworker
