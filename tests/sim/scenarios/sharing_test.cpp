// Limits and weights of namespaces.
#include <algorithm>

#include "tests/sim/scenarios/scenario.hpp"

namespace taskworker::sim {
namespace {

class Sharing : public Scenario {
 protected:
  // Keeps at least three of each namespace's one-GPU tasks waiting until `done`, or `limit`.
  bool saturate(
      World& world, const std::vector<std::string>& namespaces, Seconds limit,
      const std::function<bool()>& done = [] { return false; }) {
    for (Seconds passed{}; passed < limit && !done(); ++passed) {
      for (const std::string& ns : namespaces) {
        const auto waits = [&](const Task* task) {
          return task->ref.ns == ns && task->status.phase == Phase::Queued;
        };
        for (auto waiting = std::ranges::count_if(world.api.tasks.all(), waits); waiting < 3;
             ++waiting) {
          submit(world, {.name = fmt::format("small{}", ++submitted_),
                         .ns = ns,
                         .program = {.runs_for = world.dice.between(10s, 40s)}});
        }
      }
      world.run_for(1s);
    }
    return done();
  }

  static double gpu_seconds(World& world, const std::string& ns) {
    std::int64_t sum = 0;
    for (const Task* task : world.api.tasks.all()) {
      if (task->ref.ns == ns) sum += task->status.gpu_seconds;
    }
    return static_cast<double>(sum);
  }

 private:
  int submitted_ = 0;
};

TEST_F(Sharing, SaturatingNamespacesGetGpuTimeByWeight) {
  World& world = begin({2, 2});
  set_share(world, {.ns = "heavy", .weight = 2});
  saturate(world, {"heavy", "light"}, 900s);
  EXPECT_NEAR(gpu_seconds(world, "heavy") / gpu_seconds(world, "light"), 2, 0.2);
}

TEST_F(Sharing, AFloodCannotShutOutAnotherStudyOnceAnyShareExists) {
  World& world = begin({1});
  for (int count = 0; count < 20; ++count) {
    submit(world, {.name = fmt::format("flood{}", count), .ns = "flood"});
  }
  world.run_for(1s);
  const Ref modest = submit(world, {.name = "round", .ns = "modest"});
  EXPECT_FALSE(reaches(modest, Phase::Running, 60s)) << "with no share, the queue goes by age";
  set_share(world, {.ns = "any"});
  EXPECT_TRUE(reaches(modest, Phase::Running, 20s));
}

TEST_F(Sharing, ASuccessorRemembersWhoHasUsedMost) {
  World& world = begin({1});
  set_share(world, {.ns = "any"});
  ASSERT_TRUE(reaches(submit(world, {.name = "past", .ns = "greedy"}), Phase::Succeeded));
  const Ref blocker = run({.name = "blocker", .program = kLongRun});
  const Ref older = submit(world, {.name = "older", .ns = "greedy"});
  const Ref younger = submit(world, {.name = "younger", .ns = "modest"});
  ASSERT_TRUE(fail_over());
  cancel(world, blocker);
  ASSERT_TRUE(reaches(younger, Phase::Running));
  EXPECT_EQ(pods_created(older), 0);
}

TEST_F(Sharing, ReservedAndFencedGpusCountAcrossAFailover) {
  World& world = begin({1, 1, 1, 1});
  set_share(world, {.ns = "default", .limit = 2});
  const Ref reserved = submit(world, {.name = "reserved", .reservation = 300s});
  ASSERT_TRUE(reaches(reserved, Phase::Reserved));
  const Ref lost = run({.name = "lost"});
  erase_pod(world, pod_of(lost));
  ASSERT_TRUE(reaches(lost, Phase::Fenced));
  const Ref task = submit(world, {.name = "task"});
  const Ref large = submit(world, {.name = "large", .nodes = 2});
  ASSERT_TRUE(fail_over());
  run({.name = "elsewhere", .ns = "other"});
  run({.name = "no-gpu", .gpus = 0});
  EXPECT_EQ(standing(task), "Queued/NamespaceLimit");
  EXPECT_EQ(standing(large), "Queued/OverNamespaceLimit");

  cancel(world, reserved);
  EXPECT_TRUE(reaches(task, Phase::Succeeded));
  set_share(world, {.ns = "default", .limit = 3});
  EXPECT_TRUE(reaches(large, Phase::Succeeded));
}

TEST_F(Sharing, SmallTasksCannotStarveALargeOneOfItsNamespacesLimit) {
  World& world = begin({4});
  set_share(world, {.ns = "default", .limit = 2});
  saturate(world, {"default"}, 20s);
  const Ref large = submit(world, {.name = "large", .gpus = 2});
  EXPECT_TRUE(saturate(world, {"default"}, 200s, [&] { return pods_created(large) > 0; }));
}

TEST_F(Sharing, AStreamOfSmallTasksCannotStarveAGang) {
  World& world = begin({2, 2, 2, 2});
  for (const bool with_shares : {false, true}) {
    if (with_shares) set_share(world, {.ns = "a"});
    saturate(world, {"a", "b"}, 30s);
    const Ref gang =
        submit(world, {.name = with_shares ? "fair" : "plain", .ns = "a", .gpus = 2, .nodes = 3});
    EXPECT_TRUE(saturate(world, {"a", "b"}, 150s, [&] { return pods_created(gang) > 0; }))
        << with_shares;
  }
}

}  // namespace
}  // namespace taskworker::sim
