#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

class WithAgents : public Scenario {
 protected:
  WithAgents() { agents = 1; }

  static constexpr Program kSlowToDie{.runs_for = 500s, .dies_in = 60s};
};

TEST_F(WithAgents, ANodeThatReturnsAfterAFalseAttestationTakesNoWorkUntilItIsClean) {
  World& world = begin({2});
  const Ref ghost = run({.name = "ghost", .program = kSlowToDie});
  const Ref pod = pod_of(ghost);
  world.computer("n0").set_connected(false);
  ASSERT_TRUE(reaches(ghost, Phase::Fenced));
  attest(world, pod.uid, kFalseReason);
  ASSERT_TRUE(reaches(ghost, Phase::Failed));

  world.computer("n0").set_connected(true);
  const Ref next = submit(world, {.name = "next", .gpus = 0});

  EXPECT_FALSE(reaches(next, Phase::Running, 30s));
  EXPECT_EQ(world.api.inventories.find("n0")->status.value().state.reason, "NodeNotClean");
  EXPECT_TRUE(reaches(next, Phase::Succeeded));
  EXPECT_FALSE(lives(pod));
}

TEST_F(WithAgents, ANodeThatReturnsBeforeItsAgentWaitsForItButNotForEver) {
  World& world = begin({2});
  Computer& computer = world.computer("n0");
  const auto come_back_alone = [&] {
    computer.set_connected(false);
    world.run_for(60s);
    computer.set_agent_running(false);
    computer.set_connected(true);
  };

  come_back_alone();
  const Ref first = submit(world, {.name = "first", .gpus = 0, .program = {.runs_for = 1s}});
  EXPECT_FALSE(reaches(first, Phase::Starting, 10s));
  EXPECT_EQ(world.api.inventories.find("n0")->status.value().state.reason, "NodeNotClean");
  computer.set_agent_running(true);
  EXPECT_TRUE(reaches(first, Phase::Succeeded, 10s));

  come_back_alone();
  const Ref second = submit(world, {.name = "second", .program = {.runs_for = 1s}});
  EXPECT_FALSE(reaches(second, Phase::Starting, 25s));
  EXPECT_TRUE(reaches(second, Phase::Succeeded, 15s));
}

TEST_F(WithAgents, AFenceCoversLessThanTheNodeOnlyWhileItsAgentServes) {
  World& world = begin({2});
  const Ref ghost = run({.name = "ghost", .program = kSlowToDie});
  erase_pod(world, pod_of(ghost));
  ASSERT_TRUE(reaches(ghost, Phase::Fenced));
  const Ref first = submit(world, {.name = "first", .program = {.runs_for = 1s}});
  EXPECT_TRUE(reaches(first, Phase::Succeeded, 20s));

  world.computer("n0").set_agent_running(false);
  world.run_for(15s);
  const Ref second = submit(world, {.name = "second"});
  world.run_for(5s);

  EXPECT_EQ(standing(second), "Queued/GPUsFenced");
  world.computer("n0").set_agent_running(true);
  EXPECT_TRUE(reaches(ghost, Phase::Failed));
  EXPECT_EQ(attempt(ghost).evidence.value().kind, Evidence::Kind::AgentReport);
}

TEST_F(WithAgents, AnOrphansProofPassesItsOwnersTurnOnBeforeTheKubeletEndsItsPod) {
  World& world = begin({1, 1});
  const Ref orphan = run({.name = "orphan", .owner = "job", .program = kLongRun});
  const Ref next = submit(world, {.name = "next", .owner = "job"});
  world.run_for(1s);

  const std::string node = attempt(orphan).grant.node;
  world.computer(node).freeze_kubelet();
  erase_task(world, orphan);

  EXPECT_TRUE(reaches(next, Phase::Starting, 5s));
  world.computer(node).set_connected(true);
}

}  // namespace
}  // namespace taskworker::sim
