// Tasks that span several nodes.
#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

class Gangs : public Scenario {
 protected:
  Ref member(const Ref& task, std::size_t index) {
    const Attempt entry = attempt(task, index);
    return {task.ns, entry.pod_name, entry.pod_uid};
  }
};

TEST_F(Gangs, AllMembersAreRecordedInOneWrite) {
  World& world = begin({2, 2, 2});
  const Ref task = submit(world, {.name = "task", .gpus = 2, .nodes = 3});
  ASSERT_TRUE(world.run_until([&] { return !status(task).attempts.empty(); }, 10s));
  EXPECT_EQ(status(task).attempts.size(), 3U);
  EXPECT_EQ(status(task).allocation.value().peers.size(), 2U);
  ASSERT_TRUE(reaches(task, Phase::Succeeded));
  EXPECT_EQ(pods_created(task), 3);
}

TEST_F(Gangs, TwoNeverHoldHalfAGrantEach) {
  World& world = begin({1, 1, 1});
  const Ref first = run({.name = "first", .nodes = 2});
  const Ref second = submit(world, {.name = "second", .nodes = 2});
  world.run_for(1s);
  EXPECT_EQ(standing(second), "Queued/Busy");
  EXPECT_EQ(leader().holds(), 2U);
  EXPECT_TRUE(reaches(first, Phase::Succeeded));
  EXPECT_TRUE(reaches(second, Phase::Succeeded));
}

TEST_F(Gangs, OneFailureStopsAllAndSpendsOneRetry) {
  World& world = begin({1, 1});
  const Ref task = run({.name = "task",
                        .nodes = 2,
                        .retries = 1,
                        .program = {.dies_in = 100ms, .exit_code = 1, .odd_member = 1}});
  ASSERT_TRUE(reaches(task, Phase::Failed));
  EXPECT_EQ(standing(task), "Failed/Error");
  EXPECT_TRUE(status(task).why.message.starts_with("Member 1: "));
  EXPECT_EQ(attempt(task, 0).stop.value().reason, Reason::PeerFailed);
  EXPECT_EQ(pods_created(task), 4);
  EXPECT_TRUE(world.truth.processes.empty());
}

TEST_F(Gangs, AnUncertainMemberKeepsItsOwnGpusAndTheOwner) {
  World& world = begin({1, 1});
  const Ref task = run({.name = "task", .owner = "alice", .nodes = 2, .program = kLongRun});
  const Attempt silent = attempt(task, 1);
  world.computer(silent.grant.node).set_connected(false);
  ASSERT_TRUE(world.run_until([&] { return attempt(task, 0).evidence.has_value(); }, 100s));
  EXPECT_EQ(standing(task), "Fenced/NodeNotReady");
  EXPECT_TRUE(lives(member(task, 1)));
  EXPECT_EQ(attempt(task, 0).fence_reason, "");
  EXPECT_EQ(attempt(task, 1).fence_reason, "NodeNotReady");

  const Ref next = submit(world, {.name = "next", .owner = "alice"});
  const Ref other = run({.name = "other", .owner = "bob"});
  EXPECT_EQ(attempt(other).grant.node, attempt(task, 0).grant.node);
  EXPECT_EQ(standing(next), "Queued/OwnerFenced");
  world.computer(silent.grant.node).set_connected(true);
  EXPECT_TRUE(reaches(next, Phase::Succeeded));
}

TEST_F(Gangs, HalfAGangNeverRunsAndCostsNoRetry) {
  World& world = begin({1, 1});
  world.api.pod_quota = 1;
  const Ref task = submit(world, {.name = "task", .nodes = 2});
  world.run_for(20s);
  EXPECT_EQ(starts(pod_of(task)), 0);
  world.api.pod_quota.reset();
  EXPECT_TRUE(reaches(task, Phase::Succeeded));
}

TEST_F(Gangs, NodesShareTheTopologyKey) {
  World& world = begin({1, 1, 1, 1});
  for (const auto& [node, rack] : {std::pair("n0", "a"), {"n1", "b"}, {"n2", "c"}, {"n3", "b"}}) {
    world.api.edit_node(
        node, [value = rack](Node& it) { return it.labels.emplace("rack", value).second; });
  }
  world.run_for(1s);
  const Ref task = run({.name = "task", .nodes = 2, .topology_key = "rack"});
  EXPECT_EQ((std::set{attempt(task, 0).grant.node, attempt(task, 1).grant.node}),
            (std::set<std::string>{"n1", "n3"}));

  const Ref large = submit(world, {.name = "large", .nodes = 3, .topology_key = "rack"});
  world.run_for(1s);
  EXPECT_EQ(standing(large), "Queued/FitsNowhere");
  cancel(world, large);
}

}  // namespace
}  // namespace taskworker::sim
