#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

using Failover = Scenario;

TEST_F(Failover, ACleanStopHandsOverWithinTwoSeconds) {
  begin({1});
  const Ref task = run({.name = "task"});
  Replica& former = leader();
  former.shut_down();
  ASSERT_TRUE(await_leader(&former, 2s));
  EXPECT_TRUE(reaches(task, Phase::Succeeded));
  EXPECT_EQ(pods_created(task), 1);
}

TEST_F(Failover, ASuccessorKeepsHoldsAndTheOrderOfCreation) {
  World& world = begin({2});
  const Ref first = run({.name = "c", .owner = "alice", .program = {.runs_for = 40s}});
  const Ref second = submit(world, {.name = "b", .owner = "alice"});
  const Ref third = submit(world, {.name = "a", .owner = "alice", .priority = 9});
  ASSERT_TRUE(fail_over());
  world.run_for(1s);
  EXPECT_EQ(leader().holds(), 1U);

  ASSERT_TRUE(reaches(second, Phase::Running));
  EXPECT_EQ(status(first).phase, Phase::Succeeded);
  EXPECT_EQ(standing(third), "Queued/BehindOwner");
}

TEST_F(Failover, AFormerLeaderWritesNoTombstoneForAPodThatItsSuccessorSettled) {
  World& world = begin({1});
  const Ref task = run({.name = "task", .ttl = 0s});
  Replica& former = leader();
  former.loop.pause(40s);
  former.link.cut_lease(50s);
  former.link.relist(Topic::Pods);
  former.link.relist(Topic::Tasks);

  world.run_for(45s);
  EXPECT_EQ(world.api.find_task(task), nullptr);
  EXPECT_TRUE(former.active());
  EXPECT_TRUE(world.api.tombstones.changes().empty());
}

TEST_F(Failover, AFormerLeaderReleasesNoPodBehindItsSuccessorsBack) {
  World& world = begin({1});
  const Ref task = run({.name = "task", .ttl = 0s, .program = {.runs_for = 25s}});
  Replica& former = leader();
  former.link.cut_lease(60s);
  ASSERT_TRUE(await_leader(&former));
  leader().link.cut(25s);
  leader().link.relist(Topic::Pods);
  leader().link.relist(Topic::Tasks);

  world.run_for(40s);
  EXPECT_EQ(world.api.find_task(task), nullptr);
  EXPECT_TRUE(world.api.tombstones.changes().empty());
}

TEST_F(Failover, ASuccessorReleasesASettledPodThatHasLostItsLabel) {
  World& world = begin({1});
  leader().link.doom("release pod", Fate::timed_out(10s, std::nullopt));
  const Ref task = run({.name = "task"});
  ASSERT_TRUE(reaches(task, Phase::Succeeded));
  strip_label(world, pod_of(task));
  ASSERT_TRUE(fail_over());
  world.run_for(1s);
  EXPECT_FALSE(world.api.find_pod(pod_of(task))->has_finalizer);
}

}  // namespace
}  // namespace taskworker::sim
