#include <gmock/gmock.h>

#include <algorithm>

#include "cli/views/advice.hpp"
#include "cli/views/gpu_map.hpp"
#include "cli/views/loose_ends.hpp"
#include "cli/views/story.hpp"
#include "cli/views/usage.hpp"

namespace taskworker::cli {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

constexpr Time kNoon{Seconds(43'200)};

Grant grant_on_n1(const char* ids) {
  const auto gpus = rv1::IdSet::parse(ids);
  return {.node = "n1", .gpus = gpus, .load = {.gpus = std::ssize(gpus)}};
}

Task queued_task(const std::string& name, const char* reason, int age, int priority = 0) {
  return {.ref = {"lab", name, Uid(name)},
          .created_at = kNoon - Seconds(age),
          .spec = std::make_shared<const TaskSpec>(TaskSpec{.owner = "job"}),
          .priority = priority,
          .status = {.why = {reason, ""}, .requested_gpus = 1}};
}

Task holding_task(const std::string& name, Phase phase, const char* ids) {
  Task task = queued_task(name, "Any", 1000);
  task.status.phase = phase;
  task.status.attempts = {{.number = 1,
                           .pod_name = name + "-1",
                           .pod_uid = Uid(name + "-1"),
                           .grant = grant_on_n1(ids),
                           .granted_at = kNoon - Seconds(90)}};
  return task;
}

Tombstone tombstone_of(const std::string& task, const char* ids) {
  return {.pod = {"lab", task + "-1", Uid(task + "-1")},
          .assignment = Assignment{{"lab", task, Uid(task)}, 1, "job", grant_on_n1(ids)}};
}

NodeInventory inventory_of(const std::string& node, const char* free, const char* held) {
  return {.name = node,
          .status = InventoryStatus{.state = {Reason::Ready, ""},
                                    .total = {rv1::IdSet::parse("0-5")},
                                    .free = {rv1::IdSet::parse(free)},
                                    .held = {rv1::IdSet::parse(held)}}};
}

// Member N has GPUs 0-1 on node nN. 0 has settled, and 1 is the fence that the status names.
Task fenced_gang() {
  Task task = queued_task("gang", "NodeNotReady", 1000);
  task.status.phase = Phase::Fenced;
  for (int member = 0; member < 5; ++member) {
    const std::string pod = "gang-" + std::to_string(member);
    Attempt attempt{.number = 1,
                    .member = member,
                    .pod_name = pod,
                    .pod_uid = Uid(pod),
                    .grant = grant_on_n1("0-1"),
                    .granted_at = kNoon - Seconds(90),
                    .started_at = kNoon - Seconds(80)};
    attempt.grant.node = "n" + std::to_string(member);
    task.status.attempts.push_back(attempt);
  }
  task.status.attempts.front().evidence = Evidence{.at = kNoon - Seconds(85)};
  task.status.attempts[1].fence_reason = "NodeNotReady";
  return task;
}

Task in_namespace(const std::string& ns, Task task) {
  task.ref.ns = ns;
  return task;
}

// "lab" is at its limit. "clinic" has no GPUShare, and held a third as much for as long.
Survey two_tenants() {
  Task done = in_namespace("clinic", holding_task("done", Phase::Succeeded, "3"));
  done.status.attempts.front().evidence = Evidence{.at = kNoon};
  Task gang = in_namespace("clinic", queued_task("gang", "Busy", 1));
  gang.spec = std::make_shared<const TaskSpec>(TaskSpec{.needs = {.nodes = 4}});
  return {
      .tasks = {holding_task("run", Phase::Running, "0-2"), done, gang,
                queued_task("old", "NamespaceLimit", 9), queued_task("new", "NamespaceLimit", 5)},
      .shares = {{"lab", 3, 2}},
      .at = kNoon};
}

TEST(Holders, AreFencedMemberByMember) {
  Survey survey{.tasks = {fenced_gang()}};
  survey.tasks[0].status.attempts[2].fence_reason = "PodVanished";
  const auto is = [](int member, Phase phase) {
    return AllOf(Field(&Holder::member, member), Field(&Holder::phase, phase));
  };
  EXPECT_THAT(find_holders(survey), ElementsAre(is(1, Phase::Fenced), is(2, Phase::Fenced),
                                                is(3, Phase::Running), is(4, Phase::Running)));
}

TEST(GpuMap, ShowsSharesAndClaimsNoOrderBetweenNamespaces) {
  Survey survey = two_tenants();
  const auto lines = draw(map_gpus(survey), {.palette = Palette(), .now = kNoon});
  EXPECT_THAT(std::vector(lines.end() - 9, lines.end()),
              ElementsAre("NAMESPACE   HELD   LIMIT    WEIGHT   RECENT USE",
                          "clinic      0      <none>   1        25%",
                          "lab         3      3        2        75%", "", HasSubstr("QUEUED"),
                          HasSubstr("clinic/gang   4x1"), HasSubstr("lab/old"),
                          HasSubstr("lab/new"), HasSubstr("take turns")));

  survey.shares.clear();
  EXPECT_TRUE(map_gpus(survey).queue_in_order);
  survey.shares_hidden = true;
  EXPECT_FALSE(map_gpus(survey).queue_in_order);
}

TEST(GpuMap, TrustsHoldersOverALateInventory) {
  const Survey survey{.tasks = {holding_task("run", Phase::Running, "0-1"),
                                queued_task("old", "Busy", 9), queued_task("urgent", "Busy", 1, 5)},
                      .tombstones = {tombstone_of("lost", "2")},
                      .inventories = {inventory_of("n10", "0-5", ""),
                                      inventory_of("n1", "0-3", "4"), inventory_of("n2", "", "")}};
  const GpuMap map = map_gpus(survey);
  EXPECT_THAT(draw(map, {.palette = Palette(), .now = kNoon}),
              ElementsAre("18 GPUs: 7 free, 3 held, 1 fenced, 7 unavailable. 2 tasks queued.", "",
                          "NODE   STATE   GPUS       HELD BY      IDS   OWNER   PHASE     FOR",
                          "n1     Ready   [AA!.#-]   A lab/run    0-1   job     Running   90s",
                          "                          ! lab/lost   2     job     Fenced",
                          "n2     Ready   [------]", "n10    Ready   [......]", HasSubstr("free"),
                          "", "QUEUED       GPUS   PRIORITY   OWNER   WAITS BECAUSE   AGE",
                          "lab/urgent   1      5          job     Busy            1s",
                          "lab/old      1      0          job     Busy            9s"));
}

TEST(GpuMap, FitsTheScreenWithRoomForTheQueue) {
  Survey survey{.tombstones = {tombstone_of("vast", "0-2147483647")}};
  for (int index = 0; index < 100; ++index) {
    survey.inventories.push_back(inventory_of("n" + std::to_string(index), "", ""));
    survey.tasks.push_back(queued_task("t" + std::to_string(index), "Busy", index));
  }
  const auto lines = draw(map_gpus(survey), {.palette = Palette(), .now = kNoon, .rows = 22});
  EXPECT_EQ(lines.size(), 22U);
  EXPECT_THAT(lines, Contains("... and 90 more"));
  EXPECT_EQ(lines.back(), "... and 96 more");
}

TEST(Advice, LeadsFromAWaitingTaskToTheFenceThatHasOutlivedItsTask) {
  const Task task = queued_task("next", "OwnerFenced", 1);
  const Vicinity vicinity{{.tasks = {task}, .tombstones = {tombstone_of("lost", "0")}}};
  EXPECT_THAT(advise(task, vicinity, {}).remedies,
              ElementsAre(Field(&Remedy::command,
                                "kubectl taskworker attest lost --pod-uid lost-1 --reason "
                                "'node n1 is powered off' -n lab")));
}

TEST(Advice, OffersThePriorityThatWouldGoFirst) {
  const Task task = queued_task("mine", "Busy", 1);
  const Vicinity vicinity{{.tasks = {task, queued_task("rival", "Busy", 0, 7),
                                     queued_task("hopeless", "FitsNowhere", 9, 99)}}};
  const Advice advice = advise(task, vicinity, {});
  EXPECT_THAT(advice.waits_for, ElementsAre("1 task ahead of it in the queue."));
  EXPECT_THAT(advice.remedies.back().command, HasSubstr(R"(-p '{"spec":{"priority":8}}')"));
}

TEST(Advice, NamesTheMemberThatItsCommandWouldAttest) {
  EXPECT_THAT(advise(fenced_gang(), {}, {}).remedies,
              ElementsAre(Field(&Remedy::command, "kubectl describe node n1"),
                          Field(&Remedy::command,
                                "kubectl taskworker attest gang --member 1 --reason "
                                "'node n1 is powered off' -n lab")));
}

TEST(Advice, TellsATaskAtItsLimitWhoHoldsItAndWhoIsSurelyAhead) {
  const Survey survey = two_tenants();
  const Advice advice = advise(survey.tasks.back(), {survey}, {});
  EXPECT_EQ(describe_tenant(advice.tenant.value()),
            "Namespace lab holds 3 GPUs, with a limit of 3 and a weight of 2. It has had 75% of "
            "the recent GPU time.");
  EXPECT_THAT(advice.waits_for,
              ElementsAre(HasSubstr("lab/run is Running"), "1 task ahead of it in the queue.",
                          HasSubstr("Perhaps 1 task of other namespaces")));
}

TEST(Advice, ResumesTheReleaseThatIsPaused) {
  const Advice advice =
      advise(queued_task("t", "Paused", 1), {.release = HelmRelease{"gpu", "ops"}}, {});
  EXPECT_EQ(advice.remedies.at(0).command,
            "helm upgrade gpu charts/taskworker --reset-then-reuse-values --set "
            "pauseAdmission=false -n ops");
}

TEST(Story, KeepsItsOrderWhenANodesClockIsWrong) {
  Task task = holding_task("a", Phase::Succeeded, "0");
  Attempt& attempt = task.status.attempts.front();
  attempt.started_at = kNoon - Seconds(5000);
  attempt.finished_at = kNoon + Seconds(5000);
  attempt.exit = Exit{};
  attempt.evidence = Evidence{.at = kNoon};
  const auto says = [](const char* text) { return Field(&Moment::what, HasSubstr(text)); };
  EXPECT_THAT(story_of(task), ElementsAre(says("Created"), says("got GPU 0"), says("started"),
                                          says("exited with code 0"), says("settled")));
}

TEST(Story, InterleavesAGangsMembers) {
  const std::vector<Moment> moments = story_of(fenced_gang());
  EXPECT_TRUE(std::ranges::is_sorted(moments, {}, &Moment::at));
  EXPECT_EQ(moments.back().what, "Member 4 of attempt 1 started.");
}

TEST(LooseEnds, NameOneWayOutForEachFence) {
  const Survey survey{.tasks = {holding_task("a", Phase::Fenced, "0")},
                      .tombstones = {tombstone_of("a", "0"), tombstone_of("b", "1")}};
  std::vector<std::string> remedies;
  for (const LooseEnd& end : find_loose_ends(survey, {})) remedies.push_back(end.remedy.line());
  EXPECT_THAT(remedies, ElementsAre(HasSubstr("attest a "), "It settles with taskworker/a.",
                                    HasSubstr("attest b ")));
}

TEST(LooseEnds, OfferNoCommandThatEndsOnlyOneOfSeveralFences) {
  Survey survey{.tasks = {fenced_gang()}};
  survey.tasks[0].status.attempts[3].fence_reason = "PodVanished";
  EXPECT_EQ(find_loose_ends(survey, {}).at(0).remedy.line(),
            "2 members are fenced. To see what ends each fence: "
            "kubectl taskworker why gang -n lab");
}

TEST(Usage, CountsWhatIsStillHeldUpToNow) {
  Task retried = holding_task("a", Phase::Fenced, "0-1");
  retried.status.gpu_seconds = 1000;
  EXPECT_THAT(tally_usage({retried, queued_task("b", "Busy", 5)}, kNoon),
              ElementsAre(OwnerUsage{"lab", "job", 2, 2, 1000 + 2 * 90}));
  EXPECT_THAT(tally_usage({fenced_gang()}, kNoon),
              ElementsAre(OwnerUsage{"lab", "job", 1, 8, 8 * 90}));
}

}  // namespace
TEST(Usage, WeighsUtilisationByGpuTimeAndLeavesOutWhatWasNotMeasured) {
  const auto measured = [](const char* ids, GpuUse use) {
    Task task = holding_task(ids, Phase::Running, ids);
    task.status.attempts[0].started_at = kNoon - Seconds(50);
    task.status.attempts[0].use = use;
    return task;
  };
  const Task unmeasured = holding_task("a", Phase::Running, "4");
  const OwnerUsage usage =
      tally_usage({measured("0-2", {100, 512}), measured("3", {20, 2048}), unmeasured}, kNoon)
          .at(0);
  EXPECT_EQ(usage.utilisation(), 0.8);
  EXPECT_EQ(usage.peak_memory_mib, 2048);
  EXPECT_EQ(tally_usage({unmeasured}, kNoon).at(0).utilisation(), std::nullopt);
}

TEST(Holders, HaveNoGpusOnceTheAgentHasFreedThem) {
  Task task = holding_task("a", Phase::Settling, "0-1");
  task.status.attempts[0].freed_at = kNoon - Seconds(10);
  EXPECT_THAT(tally_usage({task}, kNoon), ElementsAre(OwnerUsage{"lab", "job", 1, 0, 2 * 80}));
  EXPECT_THAT(map_gpus({.tasks = {task}}).nodes, testing::IsEmpty());
}

TEST(GpuMap, SaysWhatIsWrongWithANodesGpus) {
  Survey survey{.inventories = {inventory_of("n1", "", ""), inventory_of("n2", "", "")}};
  survey.inventories[0].status->state = {Reason::GPUsUnhealthy, "GPU 1 has Xid 79.\x1b"};
  survey.inventories[1].status->state.message = "All is well.";
  EXPECT_EQ(draw(map_gpus(survey), {.palette = Palette(), .now = kNoon}).back(),
            "n1: GPU 1 has Xid 79.\\u001b");
}

TEST(Advice, NamesTheTasksThatAreBeingStoppedForIt) {
  Task task = queued_task("round", "Preempting", 1);
  task.status.blocked_by = "lab/a";
  task.status.preempted = {"lab/earlier", "lab/a", "lab/b"};
  const Vicinity vicinity{
      {.tasks = {holding_task("a", Phase::Settling, "0"), holding_task("b", Phase::Settling, "1"),
                 holding_task("earlier", Phase::Running, "2")}}};
  EXPECT_THAT(advise(task, vicinity, {}).waits_for,
              ElementsAre(HasSubstr("lab/a is Settling"), HasSubstr("lab/b is Settling")));
  EXPECT_THAT(advise(task, {}, {}).waits_for, ElementsAre(HasSubstr("lab/a, which is being")));
}

TEST(Story, TellsOfPreemptionsAndOfWhatTheAgentSaw) {
  Task task = holding_task("a", Phase::Queued, "0");
  Attempt& attempt = task.status.attempts.front();
  attempt.started_at = kNoon - Seconds(80);
  attempt.gpu_uuids = {"GPU-1a"};
  attempt.finished_at = kNoon - Seconds(10);
  attempt.use = GpuUse{87, 512};
  task.status.preemption =
      Preemption{.by = {"clinic", "round"}, .at = kNoon - Seconds(20), .count = 3};
  task.status.preempted = {"lab/filler"};
  const auto says = [](const char* text) { return Field(&Moment::what, HasSubstr(text)); };
  EXPECT_THAT(story_of(task), ElementsAre(says("had lab/filler stopped"), says("got GPU 0"),
                                          says("started on GPU-1a"),
                                          says("3 times in all, this time by clinic/round"),
                                          says("87% busy, with at most 512Mi")));
}

}  // namespace taskworker::cli
