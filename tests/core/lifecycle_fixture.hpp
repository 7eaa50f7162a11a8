#pragma once

#include <gtest/gtest.h>

#include "core/lifecycle/lifecycle.hpp"
#include "tests/core/builders.hpp"

namespace taskworker::test {

// Plays the controller for one task: shows it a pod, and stores the status that it asks for.
class Lifecycle : public ::testing::Test {
 protected:
  void submit(TaskSpec spec) { task = task_with("task", std::move(spec)); }

  TaskStep look() {
    RequeueAt requeue(now);
    TaskView view{leader};
    if (state) {
      state->worker.see_live_node(node);
      state->assess(&task, false, &node, {}, requeue);
      if (!state->discharged) view.current = {{&*state, &node}};
    }
    if (wants_grant(view, requeue)) view.waiting = waiting;
    const Decision decision = decide(view, requeue);
    if (decision.step == TaskStep::FindPod) {
      leader.sought = {decision.sought.attempt, 1};
      return look();
    }
    if (decision.step == TaskStep::WriteStatus) task.status = decision.status;
    wake_at = requeue.next();
    return decision.step;
  }

  void show(Pod pod) {
    pod.version = ++version;
    pod.ref.uid = state.value().worker.ref.uid;
    state.value().worker.see_pod(pod, now);
    look();
  }

  void create_pod() {
    Pod pod = PodBuilder();
    pod.assignment->attempt = ++pods;
    pod.ref.uid = Uid("pod-" + std::to_string(pods));
    leader.launch.withdraw();
    leader.launch.offer_pods({*pod.assignment}, now);
    leader.launch.adopt(pod.ref.uid, *pod.assignment, now);
    state = WorkerState{worker_with(pod)};
  }

  void start(TaskSpec spec = {}) {
    if (pods == 0) submit(std::move(spec));
    create_pod();
    leader.launch.confirm(leader.launch.pods(), task.version);
    look();
  }

  WorkerStep pod_step() {
    look();
    return next_step(state.value(), &node, {});
  }

  [[nodiscard]] bool holds(Condition::Type type) const {
    const auto& all = task.status.conditions;
    return std::ranges::find(all, type, &Condition::type)->status == Condition::Status::True;
  }

  void expect_status(Phase phase, const std::string& reason) const {
    EXPECT_EQ(task.status.phase, phase);
    EXPECT_EQ(task.status.why.reason, reason);
    EXPECT_EQ(holds(Condition::Type::Settled), is_final(phase));
  }

  TaskState leader{.task = task_with("task"), .template_checked = true};
  Task& task = leader.task;
  std::optional<WorkerState> state;
  std::optional<Wait> waiting;
  Node node = node_with("n1", 1);
  Time now = kStart;
  std::optional<Time> wake_at;
  Version version = 100;
  int pods = 0;
};

}  // namespace taskworker::test
