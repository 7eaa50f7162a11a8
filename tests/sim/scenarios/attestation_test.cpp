#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

class Attesting : public Scenario {
 protected:
  World& begin_running(Policy policy = {}) {
    World& world = begin({1, 2}, policy);
    task = run({.name = "task", .retries = 1, .program = {.runs_for = 500s, .dies_in = 8s}});
    pod = pod_of(task);
    return world;
  }

  void expect_retry_on_attestation(World& world) {
    ASSERT_TRUE(world.run_until([&] { return pods_created(task) == 2; }, 15s));
    const Evidence evidence = attempt(task).evidence.value();
    EXPECT_EQ(evidence.kind, Evidence::Kind::Attestation);
    const Attestation* attestation = world.api.attestations.find(evidence.attestation);
    ASSERT_NE(attestation, nullptr);
    EXPECT_EQ(evidence.detail, attestation->reason);
  }

  Ref task;
  Ref pod;
};

TEST_F(Attesting, EndsAFenceAndIsNamedInTheEvidence) {
  World& world = begin_running();
  world.computer("n0").power_off();
  ASSERT_TRUE(reaches(task, Phase::Fenced));
  attest(world, pod.uid, "Powered off.");
  expect_retry_on_attestation(world);
}

TEST_F(Attesting, AHealthyAttemptIsRefusedAndTheRefusalOutlastsALaterFence) {
  World& world = begin_running();
  const std::string name = attest(world, pod.uid);
  world.run_for(1s);
  EXPECT_EQ(world.api.attestations.find(name)->status.why.reason, "AttemptIsRunning");

  world.computer("n0").set_connected(false);
  world.run_for(100s);
  EXPECT_EQ(status(task).phase, Phase::Fenced);
  world.computer("n0").set_connected(true);
}

TEST_F(Attesting, AnUnknownAttemptIsRefused) {
  World& world = begin_running();
  const std::string name = attest(world, Uid("mistyped"));
  world.run_for(1s);
  EXPECT_EQ(world.api.attestations.find(name)->status.why.reason, "UnknownAttempt");
}

TEST_F(Attesting, ANodeThatComesBackAliveKillsTheOldWorkerAndChangesNoRecord) {
  World& world = begin_running();
  world.computer("n0").set_connected(false);
  ASSERT_TRUE(reaches(task, Phase::Fenced));
  attest(world, pod.uid, kFalseReason);
  expect_retry_on_attestation(world);
  ASSERT_TRUE(reaches(task, Phase::Running));
  EXPECT_TRUE(lives(pod));

  const TaskStatus before = status(task);
  world.computer("n0").set_connected(true);
  world.run_for(10s);
  EXPECT_FALSE(lives(pod));
  EXPECT_EQ(starts(pod), 1);
  EXPECT_TRUE(status(task) == before);
}

TEST_F(Attesting, ThePolicyForDeletedNodes) {
  World& world = begin_running({.attest_deleted_nodes = true});
  world.computer("n0").power_off();
  world.api.nodes.erase("n0");
  expect_retry_on_attestation(world);
}

TEST_F(Attesting, ThePolicyForOutOfServiceWaitsUntilTheNodeIsSilent) {
  World& world = begin_running({.attest_out_of_service = true});
  set_taint(world, "n0", kOutOfService, true);
  world.run_for(30s);
  EXPECT_TRUE(world.api.attestations.empty());
  world.computer("n0").power_off();
  expect_retry_on_attestation(world);
}

TEST_F(Attesting, APolicyDoesNotSpeakForANewMachineThatStartedThePodAgain) {
  World& world = begin_running({.attest_deleted_nodes = true});
  leader().link.stall(Topic::Nodes, 5s);
  world.computer("n0").power_off();
  world.api.nodes.erase("n0");
  world.replace_computer("n0");
  world.computer("n0").set_quirks(1);
  world.run_for(10s);
  EXPECT_EQ(starts(pod), 2);
  EXPECT_TRUE(lives(pod));
  EXPECT_EQ(standing(task), "Fenced/NodeReplaced");
  expect_retry_on_attestation(world);
}

}  // namespace
}  // namespace taskworker::sim
