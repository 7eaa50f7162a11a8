// Histories that break a naive operator.
#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

using Race = Scenario;

TEST_F(Race, AFormerLeaderCannotGrantAGpuThatItsSuccessorGaveAway) {
  World& world = begin({1});
  Replica& former = leader();
  former.link.cut_lease(60s);
  ASSERT_TRUE(await_leader(&former));
  // The successor neither touches the first task nor sees its pod, so only the fence is left.
  leader().link.stall(Topic::Pods, 30s);
  leader().link.stall(Topic::Tasks, 2s);
  leader().link.relist(Topic::Tasks);
  leader().link.doom("check template", Fate::served(40s, 1ms));
  const Ref first = submit(world, {.name = "first"});
  world.run_for(1s);
  former.link.stall(Topic::Pods, 45s);
  former.link.stall(Topic::Tasks, 45s);
  const Ref urgent = submit(world, {.name = "urgent", .priority = 1, .program = kLongRun});
  ASSERT_TRUE(world.run_until([&] { return !world.truth.processes.empty(); }, 10s));
  EXPECT_TRUE(lives(pod_of(urgent)));

  const Ref stale = pod_of(first);
  world.run_for(8s);
  EXPECT_TRUE(former.active());
  EXPECT_TRUE(world.api.find_pod(stale)->gated);
  EXPECT_TRUE(status(first).attempts.empty());
  ASSERT_TRUE(reaches(first, Phase::Succeeded, 600s));
  EXPECT_FALSE(former.alive());
  EXPECT_EQ(attempt(first).stop.value().reason, Reason::Superseded);
  EXPECT_EQ(starts(stale), 0);
}

TEST_F(Race, TheHoldOutlastsAStatusWriteThatTimesOutAndLandsLater) {
  World& world = begin({1});
  leader().link.doom("write status", Fate::timed_out(1s, 6s));
  const Ref first = submit(world, {.name = "first"});
  pod_of(first);
  world.run_for(500ms);
  leader().link.cut(8s);
  const Ref urgent = submit(world, {.name = "urgent", .priority = 1});
  world.run_for(4s);
  EXPECT_TRUE(status(first).attempts.empty());
  EXPECT_EQ(leader().holds(), 1U);

  ASSERT_TRUE(reaches(first, Phase::Running));
  EXPECT_EQ(pods_created(urgent), 0);
  EXPECT_TRUE(reaches(urgent, Phase::Succeeded));
  EXPECT_EQ(pods_created(first), 1);
}

TEST_F(Race, APodThatLandsAfterItsTaskIsGoneIsRemovedWithoutRunning) {
  World& world = begin({1});
  leader().link.doom("create pod", Fate::timed_out(1s, 20s));
  const Ref task = submit(world, {.name = "task"});
  world.run_for(500ms);
  world.api.delete_task(task, kAnyVersion);
  const Ref late = pod_of(task);
  ASSERT_EQ(world.api.find_task(task), nullptr);

  world.run_for(1s);
  EXPECT_EQ(world.api.find_pod(late), nullptr);
  EXPECT_EQ(starts(late), 0);
}

TEST_F(Race, AnOrphanCascadeStillStopsTheWorkerBeforeTheTaskGoes) {
  World& world = begin({1});
  const Ref task = run({.name = "task", .program = {.runs_for = 500s, .dies_in = 8s}});
  const Ref pod = pod_of(task);
  world.api.delete_task(task, kAnyVersion, kOrphanFinalizer);
  world.run_for(6s);
  EXPECT_TRUE(world.api.orphans.contains(pod.uid));
  EXPECT_TRUE(lives(pod));
  EXPECT_EQ(standing(task), "Settling/Deleted");

  world.run_for(5s);
  EXPECT_EQ(world.api.find_task(task), nullptr);
  EXPECT_EQ(world.api.find_pod(pod), nullptr);
}

TEST_F(Race, APodWhoseGateSomeoneElseLiftsIsRecordedDeletedAndSettled) {
  World& world = begin({1});
  // The leader sees the lifted gate before it commits the grant.
  leader().link.doom("read lease", Fate::served(1s, 1ms));
  leader().link.doom("write status", Fate::served(5s, 1ms));
  const Ref task = submit(world, {.name = "task", .program = kLongRun});
  const Ref pod = pod_of(task);
  bypass_gate(world, pod);

  ASSERT_TRUE(reaches(task, Phase::Failed));
  EXPECT_EQ(standing(task), "Failed/GateBypassed");
  EXPECT_EQ(starts(pod), 1);
  EXPECT_EQ(attempt(task).evidence.value().kind, Evidence::Kind::KubeletReport);
}

TEST_F(Race, CordonedTaintedFullAndUnreachableNodesAreFilteredOut) {
  World& world = begin({1, 1, 1, 1, 2});
  set_cordon(world, "n0", true);
  set_taint(world, "n1", "dedicated", true);
  world.api.neighbours.put("other", {Uid("other"), "n2", {.gpus = 1}});
  const Requirement not_n3{"metadata.name", Requirement::Operator::NotIn, {"n3"}};
  world.api.volumes.put("disk", {"disk", {{.names = {not_n3}}}});
  world.api.claims.put("default/data", {"default", "data", "disk"});
  world.run_for(1s);

  const Ref task = run({.name = "task", .volume_claims = {"data"}});
  EXPECT_EQ(attempt(task).grant.node, "n4");
  EXPECT_EQ(pods_created(task), 1);
}

TEST_F(Race, AnUnschedulablePodMovesToAnotherNodeWithoutSpendingARetry) {
  World& world = begin({1, 2});
  world.control_plane.scheduler.refused_nodes = {"n0"};
  const Ref task = run({.name = "task", .retries = 0});
  EXPECT_EQ(attempt(task, 0).stop.value().reason, Reason::Unschedulable);
  EXPECT_EQ(attempt(task, 1).grant.node, "n1");
}

TEST_F(Race, QueuedTasksUseNoQuotaAndARefusedPodDropsItsGrant) {
  World& world = begin({1});
  world.api.pod_quota = 0;
  const Ref first = submit(world, {.name = "first"});
  world.run_for(500ms);
  EXPECT_EQ(standing(first), "Queued/PodForbidden");
  EXPECT_NE(status(first).why.message.find("exceeded quota"), std::string::npos);
  EXPECT_EQ(leader().holds(), 0U);

  world.api.pod_quota = 1;
  ASSERT_TRUE(reaches(first, Phase::Running));
  const Ref second = submit(world, {.name = "second"});
  world.run_for(1s);
  EXPECT_EQ(standing(second), "Queued/Busy");
  EXPECT_TRUE(reaches(second, Phase::Succeeded));
}

TEST_F(Race, APodThatTheCacheLacksIsReadBeforeItCountsAsVanished) {
  World& world = begin({1});
  const Ref task = run({.name = "task"});
  strip_label(world, pod_of(task));

  ASSERT_TRUE(reaches(task, Phase::Succeeded));
  EXPECT_FALSE(world.journal.tally().contains("Fenced"));
  EXPECT_TRUE(world.api.tombstones.changes().empty());
  EXPECT_TRUE(world.api.find_pod(pod_of(task))->labelled);
}

TEST_F(Race, ATaskOutlastsAnUngatedPodThatTheCacheLacks) {
  World& world = begin({1});
  leader().link.stall(Topic::Pods, 60s);
  leader().link.doom("create pod", Fate::timed_out(2s, 1ms));
  const Ref task = submit(world, {.name = "task", .program = {.runs_for = 500s, .dies_in = 8s}});
  const Ref pod = pod_of(task);
  bypass_gate(world, pod);
  world.api.delete_task(task, kAnyVersion);
  ASSERT_TRUE(world.run_until([&] { return !world.api.find_task(task); }, 100s));
  EXPECT_FALSE(lives(pod));
  EXPECT_EQ(world.api.find_pod(pod), nullptr);
}

TEST_F(Race, AnUnrecordedPodWithNoLabelGivesUpItsName) {
  World& world = begin({1});
  leader().link.doom("create pod", Fate::timed_out(2s, 1ms));
  leader().link.stall(Topic::Pods, 5s);
  const Ref task = submit(world, {.name = "task"});
  const Ref hidden = pod_of(task);
  strip_label(world, hidden);
  leader().link.relist(Topic::Pods);
  EXPECT_TRUE(reaches(task, Phase::Succeeded));
  EXPECT_EQ(starts(hidden), 0);
}

TEST_F(Race, LateEventsForAnOldTaskSayNothingOfItsNamesake) {
  World& world = begin({2});
  const Ref old = run({.name = "task", .program = {.runs_for = 2s}});
  leader().link.stall(Topic::Pods, 20s);
  erase_task(world, old);
  const Ref namesake = submit(world, {.name = "task", .program = kLongRun});

  world.run_for(30s);
  EXPECT_EQ(world.api.find_pod(pod_of(old)), nullptr);
  EXPECT_EQ(standing(namesake), "Running/Running");
  EXPECT_EQ(status(namesake).attempts.size(), 1U);
  EXPECT_EQ(leader().holds(), 1U);
}

TEST_F(Race, ALatePodWithTheNameOfASettledOneNeverRuns) {
  World& world = begin({1});
  leader().link.doom("create pod", Fate::timed_out(1s, 30s));
  const Ref task = run({.name = "task", .retries = 1, .program = kLongRun});
  world.control_plane.evict(pod_of(task), "EvictionByEvictionAPI");

  world.run_for(40s);
  EXPECT_EQ(pods_created(task), 3);
  EXPECT_EQ(status(task).attempts.size(), 2U);
  EXPECT_EQ(standing(task), "Running/Running");
  EXPECT_EQ(world.api.pods.all().size(), 1U);
}

}  // namespace
}  // namespace taskworker::sim
