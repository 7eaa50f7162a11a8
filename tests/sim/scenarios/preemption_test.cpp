#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

using Preempting = Scenario;

TEST_F(Preempting, AHundredTimesCostsNoRetryAndTheStatusStaysBounded) {
  World& world = begin({1}, {.min_run = 2s});
  const Ref victim = run({.name = "long", .preemptible = true, .program = kLongRun});
  for (int round = 0; round < 100; ++round) {
    const Ref urgent = submit(
        world, {.name = fmt::format("round{}", round), .priority = 1, .program = {.runs_for = 1s}});
    ASSERT_TRUE(reaches(urgent, Phase::Succeeded, 15s));
    ASSERT_TRUE(reaches(victim, Phase::Running, 10s));
  }
  EXPECT_EQ(status(victim).preemption.value().count, 100);
  EXPECT_LE(status(victim).attempts.size(), 66);
  EXPECT_TRUE(reaches(victim, Phase::Succeeded, 600s));
}

TEST_F(Preempting, KeepsTheRoomAcrossAFailoverWhileVictimsEndOneByOne) {
  World& world = begin({2}, {.min_run = 0s});
  const Ref quick = run({.name = "quick", .preemptible = true, .program = kLongRun});
  const Ref slow = run({.name = "slow",
                        .preemptible = true,
                        .program = {.runs_for = 500s, .dies_in = 100s, .grace = 120s}});
  const Ref urgent = submit(world, {.name = "urgent", .gpus = 2, .priority = 1});
  ASSERT_TRUE(reaches(quick, Phase::Queued, 20s));

  ASSERT_TRUE(fail_over());

  EXPECT_FALSE(reaches(quick, Phase::Starting, 30s));
  EXPECT_EQ(standing(urgent), "Queued/Preempting");
  ASSERT_TRUE(reaches(urgent, Phase::Running));
  EXPECT_EQ(pods_created(quick) + pods_created(slow), 2);
}

TEST_F(Preempting, StopsNobodyWhoseGpuAnotherClaimWouldKeep) {
  World& world = begin({1}, {.min_run = 0s}, {GpuSetup::ByUuid});
  const Ref victim = run({.name = "long", .preemptible = true, .program = kLongRun});
  const std::string claim = claim_device(world, "n0", "gpu-0");
  world.run_for(5s);

  const Ref urgent = submit(world, {.name = "urgent", .priority = 1});

  EXPECT_FALSE(reaches(victim, Phase::Settling, 30s));
  world.api.allocations.erase(claim);
  EXPECT_TRUE(reaches(urgent, Phase::Running, 30s));
}

}  // namespace
}  // namespace taskworker::sim
