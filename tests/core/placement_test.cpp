#include "core/scheduler/placement.hpp"

#include <gmock/gmock.h>

#include <random>

#include "core/capacity/volumes.hpp"
#include "core/scheduler/diagnosis.hpp"
#include "tests/core/builders.hpp"

namespace taskworker::test {
namespace {

using ::testing::HasSubstr;
using Operator = Requirement::Operator;

class Placement : public ::testing::Test {
 protected:
  // "n1:0-1", or "" if it fits nowhere now.
  std::string placed(const SchedulingSpec& needs) {
    const auto grant = place_one(fleet, needs);
    return grant ? grant->node + ":" + grant->gpus.str() : "";
  }

  void hold(const std::string& task, const std::string& node, const char* gpus,
            bool fenced = false) {
    fleet.hold(Uid(task), hold_of(task, grant_of(node, gpus), fenced));
  }

  Fleet fleet;
};

TEST_F(Placement, PacksTheFullestNodeAndTakesTheLowestFreeIds) {
  fleet.put(node_with("n1", 4));
  fleet.put(node_with("n2", 4));
  hold("a", "n2", "1");
  EXPECT_EQ(placed(needs_of(2)), "n2:0,2");
  EXPECT_EQ(placed(needs_of(4)), "n1:0-3");
  EXPECT_EQ(placed(needs_of(5)), "");
}

TEST_F(Placement, CpuTasksKeepOffGpuNodesAndHoldCoresOnlyIfTheyAsk) {
  fleet.put(node_with("gpu", 4));
  fleet.put(node_with("plain", 0));
  EXPECT_EQ(placed(needs_of(0)), "plain:");
  EXPECT_EQ(place_one(fleet, needs_of(0)).value().cores.str(), "");
  EXPECT_EQ(place_one(fleet, needs_of(0, 3)).value().cores.str(), "0-2");
}

TEST_F(Placement, CountsOtherPods) {
  fleet.put(node_with("n1", 2));
  fleet.put(Neighbour{Uid("other"), "n1", {1, 15'000, 60 * kGi, 1}});
  EXPECT_EQ(placed(needs_of(1, 1, 4 * kGi)), "n1:0");
  EXPECT_EQ(placed(needs_of(2)), "");
  EXPECT_EQ(placed(needs_of(1, 2)), "");
  EXPECT_EQ(placed(needs_of(1, 1, 5 * kGi)), "");
  fleet.remove_neighbour(Uid("other"));
  EXPECT_EQ(placed(needs_of(2, 16, 64 * kGi)), "n1:0-1");
}

TEST_F(Placement, AHoldOutlivesItsNodeAndALostGpu) {
  fleet.put(node_with("n1", 4));
  hold("a", "n1", "3");
  fleet.remove_node("n1");
  fleet.put(node_with("n1", 3));
  EXPECT_EQ(placed(needs_of(3)), "");
  EXPECT_EQ(placed(needs_of(2)), "n1:0-1");
}

TEST_F(Placement, AGpuIsFreeOnlyWhenNoHoldNamesIt) {
  fleet.put(node_with("n1", 1));
  hold("a", "n1", "0");
  hold("late", "n1", "0");
  fleet.release(Uid("a"));
  EXPECT_EQ(placed(needs_of(1)), "");
  fleet.release(Uid("late"));
  EXPECT_EQ(placed(needs_of(1)), "n1:0");
}

TEST_F(Placement, AFenceCoversEveryGpuThatTheKubeletMightPick) {
  fleet.put(node_with("n1", 4));
  hold("a", "n1", "0", true);
  EXPECT_EQ(placed(needs_of(1)), "");
  EXPECT_EQ(placed(needs_of(0)), "n1:");
  EXPECT_EQ(explain_no_room(fleet, needs_of(1)).reason, "GPUsFenced");
  EXPECT_THAT(explain_no_room(fleet, needs_of(1)).message, HasSubstr("lab/a"));
}

TEST_F(Placement, RespectsTaints) {
  Node node = node_with("n1", 1);
  node.taints = {{"soft", "", "PreferNoSchedule"}, {"team", "red", "NoSchedule"}};
  fleet.put(node);
  for (const auto& [toleration, fits] : std::initializer_list<std::pair<Toleration, bool>>{
           {{.key = "team", .value = "red"}, true},
           {{.key = "team", .value = "blue"}, false},
           {{.key = "team", .any_value = true, .effect = "NoExecute"}, false},
           {{.key = "other", .any_value = true}, false},
           {{.any_value = true}, true},
       }) {
    SchedulingSpec needs = needs_of(1);
    needs.tolerations = {toleration};
    EXPECT_EQ(!placed(needs).empty(), fits) << toleration.key << "=" << toleration.value;
  }
}

TEST_F(Placement, RespectsSelectors) {
  Node node = node_with("n1", 1);
  node.labels = {{"zone", "a"}, {"age", "5"}};
  fleet.put(node);
  for (const auto& [term, fits] : std::initializer_list<std::pair<SelectorTerm, bool>>{
           {{.labels = {{"zone", Operator::In, {"b", "a"}}}}, true},
           {{.labels = {{"zone", Operator::NotIn, {"a"}}}}, false},
           {{.labels = {{"rack", Operator::NotIn, {"a"}}}}, true},
           {{.labels = {{"zone", Operator::Exists}, {"rack", Operator::Exists}}}, false},
           {{.labels = {{"rack", Operator::DoesNotExist}}}, true},
           {{.labels = {{"age", Operator::Gt, {"4"}}}}, true},
           {{.labels = {{"age", Operator::Lt, {"5"}}}}, false},
           {{.labels = {{"zone", Operator::Lt, {"5"}}}}, false},
           {{.names = {{"metadata.name", Operator::In, {"n1"}}}}, true},
           {{}, false},
       }) {
    SchedulingSpec needs = needs_of(1);
    needs.selectors = {{"affinity", {term}}};
    EXPECT_EQ(!placed(needs).empty(), fits) << (term.labels.empty() ? "" : term.labels[0].key);
  }
}

TEST_F(Placement, FollowsAVolumeAndWaitsForAMissingClaim) {
  fleet.put(node_with("n1", 1));
  fleet.put(node_with("n2", 1));
  const Task task = task_with("task", {.volume_claims = {"data"}});
  Volumes volumes;
  SchedulingSpec needs = needs_of(1);
  EXPECT_EQ(volumes.restrict(task, fleet, needs).value().reason, "VolumeMissing");

  volumes.claims["lab/data"] = {"lab", "data", "disk"};
  volumes.volumes["disk"] = {"disk", {{.names = {{"metadata.name", Operator::In, {"n2"}}}}}};
  EXPECT_FALSE(volumes.restrict(task, fleet, needs));
  EXPECT_EQ(placed(needs), "n2:0");
}

TEST_F(Placement, SaysWithNumbersWhyNothingFits) {
  Node cordoned = node_with("n3", 8);
  cordoned.cordoned = true;
  fleet.put(node_with("n1", 2));
  fleet.put(node_with("n2", 4));
  fleet.put(cordoned);
  EXPECT_EQ(placed(needs_of(8)), "");
  const Wait why = explain_no_room(fleet, needs_of(8, 2));
  EXPECT_EQ(why.reason, "FitsNowhere");
  EXPECT_THAT(why.message,
              HasSubstr("8 GPUs and 2 CPUs: 2 nodes with at most 4 GPUs; 1 node cordoned"));
}

TEST_F(Placement, AgreesWithAPlainCountUnderRandomChurn) {
  std::mt19937 random(7);
  std::map<std::string, std::set<rv1::Id>> taken{{"n1", {}}, {"n2", {}}, {"n3", {}}};
  for (const auto& [name, ids] : taken) fleet.put(node_with(name, 4));
  std::map<std::string, Grant> running;
  for (int step = 0; step < 2000; ++step) {
    const std::string task = "task-" + std::to_string(random() % 12);
    if (const auto finished = running.extract(task)) {
      for (const rv1::Id id : finished.mapped().gpus) taken[finished.mapped().node].erase(id);
      fleet.release(Uid(task));
      continue;
    }
    const std::size_t gpus = 1 + random() % 4;
    const auto grant = place_one(fleet, needs_of(static_cast<int>(gpus)));
    const auto has_room = [&](const auto& node) { return node.second.size() + gpus <= 4; };
    ASSERT_EQ(grant.has_value(), std::ranges::any_of(taken, has_room)) << "step " << step;
    if (!grant) continue;
    ASSERT_EQ(grant->gpus.size(), gpus);
    for (const rv1::Id id : grant->gpus)
      ASSERT_TRUE(id < 4 && taken[grant->node].insert(id).second);
    fleet.hold(Uid(task), hold_of(task, *grant));
    running[task] = *grant;
  }
}

}  // namespace
}  // namespace taskworker::test
