#include "core/scheduler/queue.hpp"

#include <gmock/gmock.h>

#include "core/scheduler/owner_queues.hpp"
#include "tests/core/builders.hpp"

namespace taskworker::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Queueing : public ::testing::Test {
 protected:
  Queueing() { fleet.put(node_with("n1", 2)); }

  void submit(const std::string& name, int gpus, int priority = 0, const std::string& tenant = "") {
    submit(name, needs_of(gpus), priority, tenant);
  }

  void submit(const std::string& name, const SchedulingSpec& needs, int priority,
              const std::string& tenant) {
    tenants[Uid(name)] = tenant;
    queue.put({kStart, ++sequence, Uid(name)}, priority, needs, tenant);
  }

  std::vector<std::string> pass(std::size_t limit = 100) {
    std::vector<std::string> granted;
    explained.clear();
    const auto grant = [&](const Uid& task, std::vector<Grant> given) {
      granted.push_back(task.str());
      Hold hold = hold_of(task.str(), given.front());
      hold.task.ns = tenants.at(task);
      fleet.hold(task, hold);
    };
    queue.schedule(fleet, limit,
                   {grant, [&](const Uid& task) { explained.push_back(task.str()); },
                    [&](const std::string& tenant) { return use[tenant]; }});
    return granted;
  }

  std::string why(const std::string& name) {
    const Explanation* explanation = queue.why(Uid(name));
    return explanation ? explanation->reason : "";
  }

  void expect_a_large_task_to_keep_its_gpu_as_its_tenant_falls_behind() {
    fleet.hold(Uid("running"), hold_of("running", grant_of("n1", "0")));
    submit("small", 1, 0, "b");
    submit("large", 2, 0, "a");
    use = {{"a", 1}, {"b", 2}};
    EXPECT_THAT(pass(), IsEmpty());
    use["a"] = 3;
    EXPECT_THAT(pass(), IsEmpty());
  }

  Fleet fleet;
  Queue queue;
  Version sequence = 0;
  std::vector<std::string> explained;
  std::map<std::string, double> use;
  std::map<Uid, std::string> tenants;
};

TEST_F(Queueing, GoesByPriorityThenAgeAndNotByName) {
  submit("z", 1);
  submit("a", 1);
  submit("urgent", 1, 5);
  EXPECT_THAT(pass(), ElementsAre("urgent", "z"));
  EXPECT_EQ(why("a"), "Busy");
}

TEST_F(Queueing, StopsAtTheLimit) {
  submit("a", 1);
  submit("b", 1);
  EXPECT_THAT(pass(1), ElementsAre("a"));
  EXPECT_THAT(pass(1), ElementsAre("b"));
}

TEST_F(Queueing, ATaskThatFitsNowhereBlocksNobodyAndRunsWhenANodeJoins) {
  submit("huge", 8);
  submit("small", 1);
  EXPECT_THAT(pass(), ElementsAre("small"));
  EXPECT_EQ(why("huge"), "FitsNowhere");
  fleet.put(node_with("n2", 8));
  EXPECT_THAT(pass(), ElementsAre("huge"));
}

TEST_F(Queueing, SmallTasksBackfillButCannotStarveALargeOne) {
  fleet.put(node_with("tiny", 1));
  fleet.hold(Uid("running"), hold_of("running", grant_of("n1", "0")));
  submit("large", 2);
  submit("backfill", 1);
  submit("later", 1);
  submit("cpu", 0);
  EXPECT_THAT(pass(), ElementsAre("backfill", "cpu"));
  fleet.release(Uid("running"));
  EXPECT_THAT(pass(), ElementsAre("large"));
}

TEST_F(Queueing, GpusKeptForALargeTaskStaySoWhenItsTenantFallsBehind) {
  expect_a_large_task_to_keep_its_gpu_as_its_tenant_falls_behind();
  fleet.put(GpuShare{.ns = "b", .max_priority = 1});
  submit("urgent", 1, 1, "b");
  EXPECT_THAT(pass(), ElementsAre("urgent"));
}

TEST_F(Queueing, ATaskThatWaitsForAFullNodeTakesNobodysFavour) {
  fleet.put(node_with("n2", 4));
  fleet.hold(Uid("full"), hold_of("full", grant_of("n2", "0-3")));
  submit("vast", 4, 9, "c");
  expect_a_large_task_to_keep_its_gpu_as_its_tenant_falls_behind();
}

TEST_F(Queueing, TheFavourHoldsAtItsOwnPriorityAlone) {
  fleet.hold(Uid("running"), hold_of("running", grant_of("n1", "0")));
  submit("large", 2, 0, "a");
  use = {{"a", 2}, {"b", 1}};
  EXPECT_THAT(pass(), IsEmpty());
  submit("of-a", 1, 5, "a");
  submit("of-b", 1, 5, "b");
  EXPECT_THAT(pass(), ElementsAre("of-b"));
}

TEST_F(Queueing, ATaskThatWaitsForANodeKeepsItsPartOfTheLimit) {
  fleet.put(node_with("tiny", 1));
  fleet.put(GpuShare{.ns = "a", .limit = 2});
  fleet.hold(Uid("running"), hold_of("running", grant_of("n1", "0")));
  submit("large", 2, 0, "a");
  submit("small", 1, 0, "a");
  EXPECT_THAT(pass(), IsEmpty());
  EXPECT_EQ(why("small"), "NamespaceLimit");
  fleet.release(Uid("running"));
  EXPECT_THAT(pass(), ElementsAre("large"));
}

TEST_F(Queueing, ARaisedLimitIsNoLongerTheReason) {
  fleet.put(GpuShare{.ns = "a", .limit = 2});
  submit("first", 2, 0, "a");
  submit("second", 2, 0, "a");
  pass();
  EXPECT_EQ(why("second"), "NamespaceLimit");
  fleet.put(GpuShare{.ns = "a", .limit = 1000});
  pass();
  EXPECT_EQ(why("second"), "Busy");
}

TEST_F(Queueing, AGangIsToldOfAFenceOnlyIfItsEndWouldHelp) {
  fleet.put(node_with("n2", 2));
  fleet.hold(Uid("lost"), hold_of("lost", grant_of("n1", "0"), true));
  for (const int nodes : {2, 3}) {
    SchedulingSpec needs = needs_of(2);
    needs.nodes = nodes;
    submit(std::to_string(nodes), needs, 0, "");
  }
  pass();
  EXPECT_EQ(why("2"), "GPUsFenced");
  EXPECT_EQ(why("3"), "FitsNowhere");
}

TEST_F(Queueing, APriorityCountsAcrossTenantsOnlyAsFarAsItsShareAllows) {
  use = {{"greedy", 2}, {"trusted", 2}};
  fleet.put(GpuShare{.ns = "trusted", .max_priority = 1});
  submit("low", 2, 5, "greedy");
  submit("high", 2, 1000, "greedy");
  submit("modest", 2, 0, "modest");
  submit("allowed", 2, 7, "trusted");
  for (const char* next : {"allowed", "modest", "high", "low"}) {
    EXPECT_THAT(pass(), ElementsAre(next));
    fleet.release(Uid(next));
  }
}

TEST_F(Queueing, SmallTasksLeaveTheLargeGpusThatAnEarlierOneWaitsFor) {
  fleet.remove_node("n1");
  fleet.put(node_with("n1", 0));
  DeviceSlice slice{"slice", "n1", "pool", 1};
  for (const std::int64_t gib : {80, 80, 15, 15}) {
    const std::string name = std::to_string(slice.gpus.size());
    slice.gpus.push_back({"gpu-" + name, "GPU-" + name, "", gib << 10});
  }
  fleet.put(slice);
  const auto submit_large = [&](const char* name, int gpus) {
    SchedulingSpec needs = needs_of(gpus);
    needs.demand.gpu_memory_mib = 80 << 10;
    submit(name, needs, 0, "");
  };
  submit_large("running", 1);
  EXPECT_THAT(pass(), ElementsAre("running"));
  submit_large("large", 2);
  for (const char* name : {"small-1", "small-2", "small-3"}) submit(name, 1);

  EXPECT_THAT(pass(), ElementsAre("small-1", "small-2"));
  fleet.release(Uid("running"));
  EXPECT_THAT(pass(), ElementsAre("large"));
}

TEST_F(Queueing, ExplainsATaskOnlyWhenItsReasonChanges) {
  submit("first", 2);
  submit("second", 2);
  submit("third", 2);
  pass();
  EXPECT_THAT(explained, ElementsAre("second", "third"));
  fleet.release(Uid("first"));
  EXPECT_THAT(pass(), ElementsAre("second"));
  EXPECT_THAT(explained, IsEmpty());

  fleet.hold(Uid("second"), hold_of("second", grant_of("n1", "0-1"), true));
  pass();
  EXPECT_THAT(explained, ElementsAre("third"));
  EXPECT_EQ(why("third"), "GPUsFenced");
}

TEST(RecentUse, HalvesWithEachHalfLife) {
  const RecentUse::Moment start = kStart;
  const auto later = start + Seconds(10) + RecentUse::kHalfLife;
  RecentUse lived;
  lived.set_held("a", 4, start);
  lived.set_held("a", 0, start + Seconds(10));
  RecentUse recalled;
  recalled.add_past("a", 4, start, start + Seconds(10), later);
  EXPECT_NEAR(lived.gpu_seconds("a", later), 20, 0.1);
  EXPECT_NEAR(recalled.gpu_seconds("a", later), 20, 0.1);
  EXPECT_NEAR(lived.weighted("a", 2, later), 10, 0.1);
}

TEST(OwnersTurn, GoesByCreationAndWaitsForSettlement) {
  Task older = task_with("z", {.owner = "study"});
  Task younger = task_with("a", {.owner = "study"});
  Task elsewhere = task_with("b", {.owner = "study"});
  younger.sequence = older.sequence + 1;
  younger.priority = 100;
  elsewhere.ref.ns = "other";
  OwnerQueues turns;
  Ledger ledger;
  for (const Task& task : {younger, older, elsewhere}) turns.enter(task);

  EXPECT_FALSE(turns.obstacle(older, ledger));
  EXPECT_FALSE(turns.obstacle(elsewhere, ledger));
  EXPECT_THAT(turns.obstacle(younger, ledger).value().message, HasSubstr("TaskWorker z "));

  ledger.put(Uid("pod"), hold_of("z", grant_of("n1", "0"), true, "study"));
  EXPECT_EQ(turns.leave(older), younger.ref.uid);
  EXPECT_EQ(turns.obstacle(younger, ledger).value().reason, "OwnerFenced");
  ledger.release(Uid("pod"));
  EXPECT_FALSE(turns.obstacle(younger, ledger));
}

}  // namespace
}  // namespace taskworker::test
