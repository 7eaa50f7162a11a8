#pragma once

#include <gtest/gtest.h>

#include <optional>

#include "core/model/names.hpp"
#include "tests/sim/checkers/ending.hpp"
#include "tests/sim/model/people.hpp"
#include "tests/sim/world.hpp"

namespace taskworker::sim {

// A scripted history. The referee watches it like any other, and afterwards everything must end.
class Scenario : public testing::Test {
 protected:
  // Starts a cluster with these GPUs on each node, and waits for a leader.
  World& begin(std::vector<int> gpus, Policy policy = {}, std::vector<GpuSetup> setups = {}) {
    world_.emplace(Settings{.tracing = true,
                            .gpus = std::move(gpus),
                            .setups = std::move(setups),
                            .policy = policy,
                            .agents = agents});
    EXPECT_TRUE(await_leader());
    return *world_;
  }

  void TearDown() override {
    check_ending(*world_);
    if (const auto& violation = world_->referee.violation()) ADD_FAILURE() << violation->what;
    if (HasFailure()) fmt::print("{}", world_->journal.trace());
  }

  Replica& leader() { return *world_->leader(); }

  bool await_leader(const Replica* other_than = nullptr, Duration limit = 60s) {
    return world_->run_until(
        [&] { return world_->leader() && &leader() != other_than && leader().active(); }, limit);
  }

  bool fail_over() {
    Replica& former = leader();
    former.crash();
    return await_leader(&former);
  }

  // Empty once the task is gone.
  TaskStatus status(const Ref& task) {
    const Task* found = world_->api.find_task(task);
    return found ? found->status : TaskStatus{};
  }

  // As in "Queued/Busy".
  std::string standing(const Ref& task) {
    return fmt::format("{}/{}", name_of(status(task).phase), status(task).why.reason);
  }

  bool reaches(const Ref& task, Phase phase, Duration limit = 200s) {
    return world_->run_until([&] { return status(task).phase == phase; }, limit);
  }

  // Submits a task and waits until it runs.
  Ref run(const Submission& submission) {
    Ref task = submit(*world_, submission);
    EXPECT_TRUE(reaches(task, Phase::Running));
    return task;
  }

  Attempt attempt(const Ref& task, std::size_t index = 0) {
    return status(task).attempts.at(index);
  }

  // Waits for the task's first pod.
  Ref pod_of(const Ref& task) {
    Ref pod;
    const auto exists = [&] {
      for (const auto& [uid, facts] : world_->truth.pods) {
        if (facts.assignment.task == task && facts.assignment.attempt == 1) pod = facts.ref;
      }
      return !pod.name.empty();
    };
    EXPECT_TRUE(world_->run_until(exists, 100s));
    return pod;
  }

  bool lives(const Ref& pod) { return world_->truth.lives(pod.uid); }
  int starts(const Ref& pod) { return world_->truth.pods.at(pod.uid).starts; }
  int pods_created(const Ref& task) { return world_->truth.tasks.at(task.uid).pods_created; }

  double agents = 0;  // The chance that a node has one.

  static constexpr Program kLongRun{.runs_for = 500s};

 private:
  std::optional<World> world_;
};

}  // namespace taskworker::sim
