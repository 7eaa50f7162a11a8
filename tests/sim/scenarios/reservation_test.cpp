#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

class Reserving : public Scenario {
 protected:
  Ref reserve(World& world, Seconds length) {
    Ref task = submit(world, {.name = "reservation", .reservation = length});
    EXPECT_TRUE(reaches(task, Phase::Reserved));
    return task;
  }
};

TEST_F(Reserving, ItOutlivesAFailoverAndStartsOnItsGpu) {
  World& world = begin({1});
  const Ref task = reserve(world, 100s);
  const Ref urgent = submit(world, {.name = "urgent", .priority = 1});
  ASSERT_TRUE(fail_over());
  world.run_for(2s);
  EXPECT_EQ(standing(urgent), "Queued/Busy");

  ASSERT_TRUE(set_template(world, task));
  ASSERT_TRUE(reaches(task, Phase::Running));
  EXPECT_EQ(pods_created(urgent), 0);
}

TEST_F(Reserving, ItSaysAtOnceWhyItCannot) {
  World& world = begin({1});
  run({.name = "holder"});
  const Ref task = submit(world, {.name = "reservation", .reservation = 100s});
  world.run_for(1s);
  EXPECT_EQ(standing(task), "Failed/Busy");
}

TEST_F(Reserving, ATemplateBeatsAnExpiryThatIsStillInFlight) {
  World& world = begin({1});
  const Ref task = reserve(world, 5s);
  world.run_for(1s);
  leader().link.doom("write status", Fate::served(8s, 1ms));
  world.run_for(8s);
  ASSERT_GT(world.clock.time(), status(task).reservation.value().expires_at.value());
  ASSERT_TRUE(set_template(world, task));
  EXPECT_TRUE(reaches(task, Phase::Succeeded));
}

TEST_F(Reserving, AnExpiryBeatsALateTemplateAndFreesTheGpu) {
  World& world = begin({1});
  const Ref task = reserve(world, 5s);
  const Ref next = submit(world, {.name = "next"});
  ASSERT_TRUE(reaches(next, Phase::Running, 15s));
  EXPECT_FALSE(set_template(world, task));
  EXPECT_EQ(standing(task), "Failed/ReservationExpired");
}

TEST_F(Reserving, FreeingTwiceLeavesTheNextHolderAlone) {
  World& world = begin({1});
  const Ref task = reserve(world, 100s);
  cancel(world, task);
  run({.name = "next", .program = kLongRun});
  EXPECT_EQ(status(task).phase, Phase::Cancelled);
  cancel(world, task);
  world.api.delete_task(task, kAnyVersion);
  const Ref third = submit(world, {.name = "third"});
  world.run_for(5s);
  EXPECT_EQ(standing(third), "Queued/Busy");
}

TEST_F(Reserving, CpusThatComeWithTheTemplateAreAwaitedOnItsNode) {
  World& world = begin({2, 3});
  const Ref task = reserve(world, 100s);
  const Ref other = run({.name = "other", .program = {.runs_for = 20s}});
  ASSERT_TRUE(set_template(world, task, 16, 40));
  world.run_for(2s);
  EXPECT_EQ(standing(task), "Reserved/Busy");

  ASSERT_TRUE(reaches(task, Phase::Running));
  EXPECT_EQ(status(other).phase, Phase::Succeeded);
  EXPECT_EQ(attempt(task).grant.node, "n0");
  EXPECT_EQ(attempt(task).grant.load.memory_bytes, 40 * kGiB);
}

TEST_F(Reserving, TwoThatNeedEachOthersCpusDoNotWaitForEver) {
  World& world = begin({2});
  const Ref first = reserve(world, 100s);
  const Ref second = submit(world, {.name = "second", .reservation = 100s});
  ASSERT_TRUE(reaches(second, Phase::Reserved));
  ASSERT_TRUE(set_template(world, first, 16));
  world.run_for(1s);
  ASSERT_TRUE(set_template(world, second, 16));
  ASSERT_TRUE(reaches(first, Phase::Running));
  EXPECT_EQ(status(second).phase, Phase::Queued);
  EXPECT_TRUE(reaches(second, Phase::Succeeded));
}

TEST_F(Reserving, OneThatNeedsAnothersCpusDoesNotKeepItFromStarting) {
  World& world = begin({2});
  const Ref large = reserve(world, 100s);
  const Ref small = submit(world, {.name = "small", .reservation = 100s});
  ASSERT_TRUE(reaches(small, Phase::Reserved));
  ASSERT_TRUE(set_template(world, large, 16));
  world.run_for(1s);
  ASSERT_TRUE(set_template(world, small, 2));
  EXPECT_TRUE(reaches(small, Phase::Succeeded));
  EXPECT_TRUE(reaches(large, Phase::Succeeded));
}

TEST_F(Reserving, OneWhoseGpuIsLostQueuesAgain) {
  World& world = begin({1, 2}, {}, {GpuSetup::Dra});
  const Ref task = reserve(world, 100s);
  ASSERT_EQ(status(task).allocation.value().grant.node, "n0");
  world.computer("n0").set_gpu_working(0, false);
  world.run_for(1s);
  ASSERT_TRUE(set_template(world, task));
  ASSERT_TRUE(reaches(task, Phase::Running));
  EXPECT_EQ(attempt(task).grant.node, "n1");
  world.computer("n0").set_gpu_working(0, true);
}

TEST_F(Reserving, TheTimeThatItWasHeldIsNoWaitInTheQueue) {
  World& world = begin({1, 2}, {}, {GpuSetup::Dra});
  const Ref task = submit(world, {.name = "task", .reservation = 300s, .timeouts = {.queue = 20s}});
  ASSERT_TRUE(reaches(task, Phase::Reserved));
  world.computer("n0").set_gpu_working(0, false);
  world.run_for(100s);
  ASSERT_TRUE(set_template(world, task));
  EXPECT_TRUE(reaches(task, Phase::Succeeded)) << standing(task);
  world.computer("n0").set_gpu_working(0, true);
}

TEST_F(Reserving, AFormerLeaderCannotCommitOneBehindItsSuccessorsBack) {
  World& world = begin({1});
  Replica& former = leader();
  former.link.cut_lease(60s);
  former.link.stall(Topic::Pods, 60s);
  ASSERT_TRUE(await_leader(&former));
  former.loop.pause(8s);
  // The former leader never hears of this task, whose GPU it takes to be free.
  former.link.relist(Topic::Tasks);
  const Ref holder = run({.name = "holder", .program = {.runs_for = 500s, .dies_in = 60s}});
  world.computer("n0").set_connected(false);
  erase_task(world, holder);
  leader().link.stall(Topic::Tasks, 20s);
  const Ref task = submit(world, {.name = "reservation", .reservation = 100s});
  ASSERT_TRUE(world.run_until([&] { return status(task).reservation.has_value(); }, 15s));
  world.computer("n0").set_connected(true);
  EXPECT_FALSE(reaches(task, Phase::Reserved, 30s));
}

}  // namespace
}  // namespace taskworker::sim
