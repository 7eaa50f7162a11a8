#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

class Fence : public Scenario {
 protected:
  // A task runs on n0, whose kubelet then stops answering. A retry would fit on n1.
  World& begin_with_silent_node() {
    World& world = begin({2, 3});
    task = run({.name = "task", .owner = "alice", .retries = 1, .program = kLongRun});
    pod = pod_of(task);
    world.computer("n0").set_connected(false);
    return world;
  }

  void expect_no_second_copy(World& world, std::string_view reason) {
    EXPECT_TRUE(reaches(task, Phase::Fenced, 12s));
    world.run_for(100s);
    EXPECT_EQ(standing(task), fmt::format("Fenced/{}", reason));
    EXPECT_NE(status(task).why.message.find(pod.uid.str()), std::string::npos);
    EXPECT_TRUE(lives(pod));
    EXPECT_EQ(pods_created(task), 1);
  }

  void expect_retry_after(Evidence::Kind kind) {
    ASSERT_TRUE(reaches(task, Phase::Running));
    EXPECT_EQ(attempt(task).evidence.value().kind, kind);
    EXPECT_EQ(pods_created(task), 2);
  }

  void expect_fence_until_report(World& world, std::string_view reason) {
    expect_no_second_copy(world, reason);
    world.computer("n0").set_connected(true);
    expect_retry_after(Evidence::Kind::KubeletReport);
  }

  Ref task;
  Ref pod;
};

TEST_F(Fence, Partition) { expect_fence_until_report(begin_with_silent_node(), "NodeNotReady"); }

TEST_F(Fence, ForceDelete) {
  World& world = begin_with_silent_node();
  world.api.delete_pod(pod, DeleteMode::Force);
  expect_fence_until_report(world, "NodeNotReady");
}

TEST_F(Fence, FailedWrittenByAnotherController) {
  World& world = begin_with_silent_node();
  world.control_plane.write_failed(pod);
  expect_fence_until_report(world, "NodeNotReady");
}

TEST_F(Fence, OutOfServiceTaint) {
  World& world = begin_with_silent_node();
  set_taint(world, "n0", kOutOfService, true);
  expect_fence_until_report(world, "NodeNotReady");
}

TEST_F(Fence, NodeDeleted) {
  World& world = begin_with_silent_node();
  world.api.nodes.erase("n0");
  expect_fence_until_report(world, "NodeDeleted");
}

TEST_F(Fence, AVanishedPodIsFencedUntilItsNodeReboots) {
  World& world = begin_with_silent_node();
  erase_pod(world, pod);
  expect_no_second_copy(world, "PodVanished");
  world.computer("n0").power_off();
  world.computer("n0").power_on();
  world.computer("n0").set_connected(true);
  expect_retry_after(Evidence::Kind::Reboot);
}

TEST_F(Fence, AnotherMachinesReportIsNoProofEvenWithAStaleNodeCache) {
  World& world = begin_with_silent_node();
  leader().link.stall(Topic::Nodes, 60s);
  world.replace_computer("n0");
  expect_no_second_copy(world, "NodeReplaced");
  EXPECT_TRUE(world.api.find_pod(pod)->terminal);
}

TEST_F(Fence, NorIsTheReportOfAMachineThatCameAndWentUnseen) {
  World& world = begin_with_silent_node();
  leader().link.cut(5s);
  leader().link.relist(Topic::Nodes);
  world.replace_computer("n0");
  world.run_for(1s);
  world.computer("n0").power_off();
  world.api.nodes.erase("n0");
  expect_no_second_copy(world, "NodeDeleted");
}

TEST_F(Fence, ASlowAnswerThatTheNodeIsGoneDoesNotOutlastItsReturn) {
  World& world = begin_with_silent_node();
  Computer& computer = world.computer("n0");
  computer.set_quirks(1);  // Its report will be ContainerStatusUnknown, which needs the Node.
  world.api.nodes.erase("n0");
  world.run_for(20s);
  leader().link.doom("read node", Fate::served(1ms, 10s));
  computer.set_connected(true);
  world.run_for(6s);
  computer.set_quirks(0);
  computer.restart_kubelet(false);
  expect_retry_after(Evidence::Kind::KubeletReport);
}

TEST_F(Fence, ACancelledTaskStillPromptsAReportThatNeverCame) {
  World& world = begin({1});
  task = run({.name = "task"});
  ASSERT_TRUE(reaches(task, Phase::Settling));
  // The kubelet wrote the phase, and forgets the pod before it has reported the sandbox gone.
  world.computer("n0").set_quirks(1);
  world.computer("n0").power_off();
  world.computer("n0").power_on();
  cancel(world, task);
  EXPECT_TRUE(reaches(task, Phase::Succeeded, 20s));
}

TEST_F(Fence, KeepsTheOwnerAndTheWholeNodeWhileOthersGoOn) {
  World& world = begin({2, 3});
  task = run({.name = "task", .owner = "alice"});
  erase_pod(world, pod_of(task));
  ASSERT_TRUE(reaches(task, Phase::Fenced, 1s));

  const Ref next = submit(world, {.name = "next", .owner = "alice"});
  const Ref others = run({.name = "others", .owner = "bob", .gpus = 3});
  const Ref small = submit(world, {.name = "small"});
  world.run_for(1s);
  EXPECT_EQ(standing(next), "Queued/OwnerFenced");
  EXPECT_EQ(pods_created(small), 0) << "n0 has a free slot, but the kubelet picks the device";
  EXPECT_TRUE(reaches(others, Phase::Succeeded));
}

TEST_F(Fence, HoldsBackAPodThatWasAlreadyOnItsWay) {
  World& world = begin({2});
  task = run({.name = "task", .program = {.runs_for = 500s, .dies_in = 20s}});
  leader().link.doom("create pod", Fate::served(3s, 1ms));
  const Ref late = submit(world, {.name = "late"});
  world.run_for(500ms);
  erase_pod(world, pod_of(task));
  world.run_for(15s);
  EXPECT_EQ(starts(pod_of(late)), 0);
  EXPECT_EQ(standing(late), "Queued/GPUsFenced");
}

TEST_F(Fence, SurvivesFailoverTheLossOfBothRecordsAndANodeThatReturns) {
  World& world = begin_with_silent_node();
  erase_pod(world, pod);
  world.run_for(1s);
  erase_task(world, task);
  world.api.nodes.erase("n0");
  ASSERT_TRUE(fail_over());
  world.computer("n0").restart_kubelet(false);
  world.computer("n0").set_connected(true);
  set_cordon(world, "n1", true);
  world.run_for(1s);

  const Ref next = submit(world, {.name = "next", .owner = "alice", .gpus = 0});
  const Ref other = submit(world, {.name = "other"});
  world.run_for(60s);
  EXPECT_EQ(standing(next), "Queued/OwnerFenced");
  EXPECT_EQ(standing(other), "Queued/GPUsFenced");
}

TEST_F(Fence, MakesNoRequestsWhileItWaits) {
  World& world = begin_with_silent_node();
  world.run_for(100s);
  const int before = world.requests();
  world.run_for(300s);
  EXPECT_EQ(world.requests(), before);
  world.computer("n0").set_connected(true);
}

TEST_F(Fence, ARebootNeedsNoPerson) {
  World& world = begin_with_silent_node();
  world.computer("n0").power_off();
  ASSERT_TRUE(reaches(task, Phase::Fenced));
  world.computer("n0").power_on();
  world.computer("n0").set_connected(true);
  ASSERT_TRUE(world.run_until([&] { return pods_created(task) == 2; }, 10s));
  expect_retry_after(Evidence::Kind::KubeletReport);
}

TEST_F(Fence, RepeatedEvictionsAreNeverFencedAndSpendTheRetries) {
  World& world = begin({1});
  task = submit(world, {.name = "task", .retries = 3, .program = kLongRun});
  while (reaches(task, Phase::Running)) {
    world.control_plane.evict(world.api.pods.all().at(0)->ref, "EvictionByEvictionAPI");
    ASSERT_TRUE(reaches(task, Phase::Settling));
  }
  EXPECT_EQ(standing(task), "Failed/Disrupted");
  EXPECT_EQ(pods_created(task), 4);
  EXPECT_FALSE(world.journal.tally().contains("Fenced"));
}

TEST_F(Fence, ARejectionByARestartedKubeletIsNoProofBeforeTheKill) {
  World& world = begin({1});
  task = run({.name = "task", .program = {.runs_for = 500s, .dies_in = 8s}});
  world.computer("n0").restart_kubelet(true);
  world.run_for(5s);
  EXPECT_TRUE(world.api.find_pod(pod_of(task))->terminal);
  EXPECT_EQ(status(task).phase, Phase::Settling);
  ASSERT_TRUE(reaches(task, Phase::Failed));
  EXPECT_EQ(standing(task), "Failed/OutOfcpu");
}

}  // namespace
}  // namespace taskworker::sim
