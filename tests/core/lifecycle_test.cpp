#include "core/lifecycle/lifecycle.hpp"

#include <gmock/gmock.h>

#include <functional>

#include "core/lifecycle/progress.hpp"
#include "tests/core/lifecycle_fixture.hpp"

namespace taskworker::test {
namespace {

using ::testing::HasSubstr;

TEST_F(Lifecycle, TakesItsStepsInOrder) {
  task.has_finalizer = false;
  leader.launch.offer_pods({*Pod(PodBuilder()).assignment}, now);
  EXPECT_EQ(look(), TaskStep::AddFinalizer);
  task.has_finalizer = true;
  EXPECT_EQ(look(), TaskStep::CreatePod);

  create_pod();
  EXPECT_EQ(look(), TaskStep::ConfirmLeadership);
  EXPECT_EQ(pod_step(), WorkerStep::None) << "an unrecorded pod stays gated";
  leader.launch.confirm(leader.launch.pods(), task.version);
  EXPECT_EQ(look(), TaskStep::WriteStatus);
  expect_status(Phase::Starting, "Granted");
  EXPECT_EQ(pod_step(), WorkerStep::LiftGate);

  show(PodBuilder().bound().running());
  expect_status(Phase::Running, "Running");
  EXPECT_EQ(look(), TaskStep::None);

  show(PodBuilder().bound().sandbox(true).exited(0));
  expect_status(Phase::Settling, "WorkerExited");
  EXPECT_FALSE(holds(Condition::Type::Completed)) << "the kubelet may yet say that it stopped it";

  now += Seconds(7);
  show(PodBuilder().reported(0));
  expect_status(Phase::Succeeded, "Succeeded");
  EXPECT_TRUE(holds(Condition::Type::Completed));
  EXPECT_EQ(task.status.gpu_seconds, 7);
  EXPECT_EQ(task.status.allocation.value().grant, grant_of("n1", "0"));
  EXPECT_EQ(pod_step(), WorkerStep::Release);
  EXPECT_EQ(look(), TaskStep::Release);
}

TEST_F(Lifecycle, RetriesOnlyAsOftenAsAsked) {
  start({.retries = 1});
  show(PodBuilder().reported(3));
  expect_status(Phase::Queued, "Retrying");
  start();
  show(PodBuilder().reported(137, "OOMKilled"));
  expect_status(Phase::Failed, "OOMKilled");
  EXPECT_EQ(task.status.attempts.at(1).exit, (Exit{137, 9, "OOMKilled"}));
}

TEST_F(Lifecycle, ACancelledWorkerThatExitsCleanlyHasNotSucceeded) {
  start({.retries = 3});
  show(PodBuilder().bound().running());
  task.cancel = true;
  EXPECT_EQ(pod_step(), WorkerStep::None) << "the stop is recorded first";
  expect_status(Phase::Settling, "Cancelled");
  EXPECT_EQ(pod_step(), WorkerStep::Halt);
  EXPECT_EQ(state.value().verdict.state, Verdict::State::Stopping);
  show(PodBuilder().halted().reported(0));
  expect_status(Phase::Cancelled, "Cancelled");
  EXPECT_FALSE(holds(Condition::Type::Completed));
}

TEST_F(Lifecycle, AnExitWithZeroIsNoSuccessOnceAnythingHasStoppedTheWorker) {
  using Change = std::function<void(Pod&)>;
  const std::pair<const char*, Change> cases[] = {
      {"Disrupted", [](Pod& pod) { pod.deletion = {kStart + Seconds(30), Seconds(30)}; }},
      {"Disrupted", [](Pod& pod) { pod.deletion = {kStart + Seconds(2), Seconds(0), true}; }},
      {"Evicted", [](Pod& pod) { pod.rejection = {"Evicted", "Low on memory."}; }},
      {"Disrupted", [](Pod& pod) { pod.active_deadline = Seconds(5); }},
      {"Disrupted", [](Pod& pod) { pod.containers[0].has_post_start_hook = true; }},
      {"Disrupted",
       [](Pod& pod) {
         pod.sandbox_changed_at = kStart + Seconds(1);
         pod.containers[0].finished_at = kStart + Seconds(2);
       }},
      {"NodeRebooted", [this](Pod&) { node.machine = {"machine-n1", "boot-2", 11}; }},
  };
  for (const auto& [reason, change] : cases) {
    pods = 0;
    start();
    show(PodBuilder().reported(0).with(change));
    expect_status(Phase::Failed, reason);
    EXPECT_FALSE(holds(Condition::Type::Completed));
  }
}

TEST_F(Lifecycle, AWorkerThatEndedBeforeItsEvictionHasSucceeded) {
  const auto evicted = [](Pod& pod) { pod.deletion = {kStart + Seconds(31), Seconds(30)}; };
  start();
  show(PodBuilder().bound().running().with(evicted));
  expect_status(Phase::Settling, "Disrupted");
  show(PodBuilder().reported(0).with(evicted));
  expect_status(Phase::Succeeded, "Succeeded");
}

TEST_F(Lifecycle, ADeadlineThatPassedBeforeACancelStillCounts) {
  start();
  now += Seconds(9);
  task.cancel = true;
  show(PodBuilder().bound().running().with([](Pod& pod) { pod.active_deadline = Seconds(5); }));
  show(PodBuilder().halted().reported(0));
  expect_status(Phase::Cancelled, "Cancelled");
}

TEST_F(Lifecycle, AnotherContainersExitIsNotTheWorkers) {
  start();
  show(PodBuilder().bound().exited(0).running().with(
      [](Pod& pod) { pod.containers[0].name = "mesh"; }));
  expect_status(Phase::Running, "Running");
}

TEST_F(Lifecycle, AnExitThatNoReportFollowsBecomesOverdueAndFencesOnlyItself) {
  start();
  show(PodBuilder().bound().sandbox(true).exited(0).with(
      [](Pod& pod) { pod.grace = Seconds(1'000'000); }));
  look();
  now = wake_at.value();
  EXPECT_LE(now, kStart + Policy{}.max_grace + Seconds(21));
  EXPECT_EQ(pod_step(), WorkerStep::Delete);
  expect_status(Phase::Fenced, "ReportOverdue");
  EXPECT_TRUE(state.value().verdict.counted);
}

TEST_F(Lifecycle, ATimeoutStopsTheWorkerButReleasesNothing) {
  start({.timeouts = {.run = Seconds(10)}});
  show(PodBuilder().bound().running());
  now = wake_at.value();
  EXPECT_EQ(now, kStart + Seconds(11));
  look();
  expect_status(Phase::Settling, "RunTimeout");
  show(PodBuilder().bound().running().deleted());
  now += Seconds(3600);
  look();
  expect_status(Phase::Fenced, "ReportOverdue");
  show(PodBuilder().deleted().reported(137));
  expect_status(Phase::Failed, "RunTimeout");
}

TEST_F(Lifecycle, AFenceEndsWhenTheNodeReturns) {
  start();
  show(PodBuilder().bound().running());
  node.ready = false;
  look();
  expect_status(Phase::Fenced, "NodeNotReady");
  node.ready = true;
  look();
  expect_status(Phase::Running, "Running");
}

TEST_F(Lifecycle, OtherContainersDoNotOutliveTheWorker) {
  start();
  show(PodBuilder().bound().exited(0).running(Container::Kind::Main, "proxy"));
  EXPECT_EQ(pod_step(), WorkerStep::Halt);
  show(PodBuilder().halted().reported(0));
  expect_status(Phase::Succeeded, "Succeeded");
}

TEST_F(Lifecycle, AWaitingTaskIsCheckedOnceAndTimesOut) {
  submit({.timeouts = {.queue = Seconds(60)}});
  waiting = Wait(Reason::Busy, "All busy.");
  leader.template_checked = false;
  EXPECT_EQ(look(), TaskStep::CheckTemplate);
  leader.template_checked = true;
  look();
  expect_status(Phase::Queued, "Busy");
  now = wake_at.value();
  look();
  expect_status(Phase::Failed, "QueueTimeout");
  EXPECT_THAT(task.status.why.message, HasSubstr("All busy."));
}

TEST_F(Lifecycle, BadInputFailsWithoutAFinalizerAndExpiresAfterItsTtl) {
  submit({.problem = "spec.template.spec.hostPID: remove it."});
  task.has_finalizer = false;
  task.ttl = Seconds(30);
  EXPECT_EQ(look(), TaskStep::WriteStatus);
  expect_status(Phase::Failed, "InvalidSpec");
  EXPECT_EQ(look(), TaskStep::None);
  now = wake_at.value();
  EXPECT_EQ(look(), TaskStep::Delete);
}

TEST_F(Lifecycle, WithStagingExitZeroIsNotEnough) {
  start({.staging = "results"});
  show(
      PodBuilder().reported(0).with([](Pod& pod) { pod.containers[0].report.error = "NoOutput"; }));
  expect_status(Phase::Failed, "NoOutput");
  EXPECT_TRUE(holds(Condition::Type::Completed));
  EXPECT_FALSE(holds(Condition::Type::Staged));
}

TEST_F(Lifecycle, StagedSettledPublishedAndAcceptedComeOneByOne) {
  const auto staged = [](Pod& pod) { pod.containers[0].report.result = {"path", 3, "hash"}; };
  start({.staging = "results"});
  task.ttl = Seconds(0);
  show(PodBuilder().bound().sandbox(true).exited(0).with(staged));
  expect_status(Phase::Settling, "WorkerExited");
  EXPECT_TRUE(holds(Condition::Type::Staged));

  show(PodBuilder().reported(0).with(staged));
  expect_status(Phase::Succeeded, "Succeeded");
  task.has_finalizer = false;
  now += Seconds(3600);
  EXPECT_EQ(look(), TaskStep::None) << "the TTL waits for the receipt";
  EXPECT_FALSE(holds(Condition::Type::Published));

  task.receipt = Receipt{};
  look();
  EXPECT_TRUE(holds(Condition::Type::Published));
  EXPECT_FALSE(holds(Condition::Type::Accepted));
  task.receipt->accepted = true;
  look();
  EXPECT_TRUE(holds(Condition::Type::Accepted));
  now += Seconds(1);
  EXPECT_EQ(look(), TaskStep::Delete);
}

TEST_F(Lifecycle, TheSpecHashCatchesAnEditThatGotPastTheSchema) {
  start({.retries = 5});
  task.status.spec_hash = "another";
  look();
  show(PodBuilder().deleted());
  expect_status(Phase::Failed, "SpecChanged");
}

TEST(Member, ThatIsStillGatedDoesNotTimeOutBeforeMemberZeroHasStarted) {
  Task task = task_with("gang", {.timeouts = {.start = Seconds(10)}});
  task.status.attempts = {{.number = 1, .grant = grant_of("n0", "0"), .granted_at = kStart},
                          {.number = 1, .member = 1, .granted_at = kStart}};
  const auto stop_after = [&](int seconds) {
    Attempt peer = task.status.attempts.back();
    RequeueAt requeue(kStart + Seconds(seconds));
    advance(peer, task, worker_with(PodBuilder()), {}, nullptr, requeue);
    return peer.stop;
  };
  EXPECT_FALSE(stop_after(15));
  task.status.attempts.front().started_at = kStart + Seconds(15);
  EXPECT_EQ(stop_after(30).value().reason, Reason::StartTimeout);
}

TEST(Member, ThatWasInterruptedHasFailedThoughItStagesNothing) {
  const auto failure_after = [](const std::string& error) {
    Attempt peer{.number = 1, .member = 1};
    RequeueAt requeue(kStart);
    const Pod pod =
        PodBuilder().reported(0).with([&](Pod& each) { each.containers[0].report.error = error; });
    advance(peer, task_with("gang", {.staging = "results"}), worker_with(pod),
            {.evidence = Evidence{}}, nullptr, requeue);
    return peer.failure;
  };
  EXPECT_FALSE(failure_after(""));
  EXPECT_EQ(failure_after("Interrupted").value().reason, "Interrupted");
}

}  // namespace
}  // namespace taskworker::test
