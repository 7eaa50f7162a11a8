// Who goes first and where, under either kind of admission.
#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

using Queueing = Scenario;
using Passthrough = Scenario;

TEST_F(Queueing, AStreamOfSmallTasksDoesNotStarveALargeOne) {
  World& world = begin({1, 4});
  int small = 0;
  const auto feed = [&] {
    Ref task = submit(world, {.name = fmt::format("small{}", ++small)});
    world.run_for(3s);
    return task;
  };
  while (small < 5) feed();
  const Ref large = submit(world, {.name = "large", .gpus = 4, .program = {.runs_for = 60s}});
  const Ref backfill = feed();
  while (small < 12) feed();
  EXPECT_EQ(status(large).phase, Phase::Running);
  EXPECT_EQ(attempt(backfill).grant.node, "n0");
}

TEST_F(Queueing, NobodyKeepsANodeIdleToWaitForAResident) {
  World& world = begin({2});
  const Ref resident = run({.name = "resident", .role = Role::Resident, .program = kLongRun});
  const Ref large = submit(world, {.name = "large", .gpus = 2});
  run({.name = "small"});
  EXPECT_EQ(status(resident).phase, Phase::Running);
  EXPECT_EQ(standing(large), "Queued/Busy");
}

TEST_F(Queueing, AConstraintOutranksPacking) {
  begin({1, 2});
  EXPECT_EQ(attempt(run({.name = "slow", .property = "^fast"})).grant.node, "n1");
  EXPECT_EQ(attempt(run({.name = "fast", .property = "fast"})).grant.node, "n0");
}

TEST_F(Passthrough, APodWaitsForANodeThatAppearsLater) {
  World& world = begin({1}, {.passthrough = true});
  const Ref task = submit(world, {.name = "task", .gpus = 2, .timeouts = {.start = 10s}});
  world.run_for(100s);
  EXPECT_EQ(standing(task), "Starting/Unschedulable");
  world.add_computer(2, GpuSetup::DevicePlugin);
  ASSERT_TRUE(reaches(task, Phase::Succeeded));
  EXPECT_EQ(status(task).allocation.value().grant.node, "n1");
  EXPECT_EQ(pods_created(task), 1);
}

TEST_F(Passthrough, APodRecordsTheMachineThatItLandedOn) {
  World& world = begin({1}, {.passthrough = true});
  const Ref task = run({.name = "task"});
  world.run_for(1s);
  EXPECT_EQ(world.api.find_pod(pod_of(task))->assignment->machine,
            world.api.nodes.find("n0")->machine);
}

TEST_F(Passthrough, ATaskKeepsOffAFencedNodeOnlyUntilTheFenceEnds) {
  World& world = begin({2}, {.passthrough = true});
  const Ref lost = run({.name = "lost"});
  erase_pod(world, pod_of(lost));
  ASSERT_TRUE(reaches(lost, Phase::Fenced));
  const Ref task = submit(world, {.name = "task"});
  world.run_for(30s);
  EXPECT_EQ(standing(task), "Starting/Unschedulable");

  ASSERT_TRUE(fail_over());
  world.run_for(5s);
  EXPECT_EQ(pods_created(task), 1);
  attest(world, pod_of(lost).uid);
  EXPECT_TRUE(reaches(task, Phase::Succeeded, 30s));
}

}  // namespace
}  // namespace taskworker::sim
