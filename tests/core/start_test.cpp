#include <gmock/gmock.h>

#include "core/lifecycle/retries.hpp"
#include "tests/core/lifecycle_fixture.hpp"

namespace taskworker::test {
namespace {

using ::testing::HasSubstr;

class SlowStart : public Lifecycle {
 protected:
  // Lets time pass, and answers each request for the pod's Events with this one.
  void pass(Seconds time, const PodEvent& event) {
    for (const Time end = now + time; now < end; now += Seconds(1)) {
      if (pod_step() == WorkerStep::ReadEvents) state.value().worker.see_event(event, now);
    }
    look();
  }

  void refuse(const std::string& reason, Seconds after_binding = Seconds(1)) {
    show(PodBuilder().bound().with([&](Pod& pod) { pod.bound_at = now; }));
    now += after_binding;
    const auto rejected = [&](Pod& pod) { pod.rejection = {reason, "details"}; };
    show(PodBuilder().bound().terminal().with(rejected));
    show(PodBuilder()
             .deleted(0)
             .reported(137, "ContainerStatusUnknown")
             .with(rejected)
             .with([](Pod& pod) { pod.containers[0].started_at.reset(); }));
  }

  const PodEvent pulling{PodEvent::Kind::Pulling, "Pulling image"};
};

TEST_F(SlowStart, APullFailsNothingHoweverLongItTakes) {
  start();
  show(PodBuilder().bound().waiting());
  pass(Seconds(3600), pulling);
  EXPECT_EQ(task.status.phase, Phase::Starting);
  show(PodBuilder().bound().running());
  expect_status(Phase::Running, "Running");
}

TEST_F(SlowStart, StartSecondsBoundsEvenAPull) {
  start({.timeouts = {.start = Seconds(100)}});
  show(PodBuilder().bound().waiting());
  pass(Seconds(102), pulling);
  expect_status(Phase::Settling, "StartTimeout");
}

TEST_F(SlowStart, AKubeletThatKeepsComplainingIsGivenUpOnInItsOwnWords) {
  start();
  show(PodBuilder().bound().waiting());
  pass(Seconds(605), {PodEvent::Kind::Complaint, "MountVolume.SetUp failed"});
  EXPECT_THAT(task.status.attempts.at(0).stop.value().message, HasSubstr("MountVolume"));
}

TEST_F(SlowStart, AFailingPullHasAMinuteFromItsFirstFailure) {
  start();
  show(PodBuilder().bound().waiting("PodInitializing"));
  pass(Seconds(300), {});
  show(PodBuilder().bound().waiting("ImagePullBackOff"));
  const PodEvent failing{PodEvent::Kind::Complaint, "Back-off pulling image"};
  pass(Seconds(55), failing);
  expect_status(Phase::Starting, "ImagePullBackOff");
  pass(Seconds(10), failing);
  show(PodBuilder().deleted().reported(137, "ContainerStatusUnknown"));
  expect_status(Phase::Failed, "CannotStart");
  EXPECT_THAT(task.status.why.message, HasSubstr("ImagePullBackOff"));
}

TEST_F(SlowStart, ACancelDuringAPullFencesNothingUntilThePullIsOver) {
  start();
  show(PodBuilder().bound().waiting());
  task.cancel = true;
  look();
  show(PodBuilder().bound().waiting().halted().deleted());
  pass(Seconds(1800), pulling);
  expect_status(Phase::Settling, "Cancelled");
  EXPECT_THAT(task.status.why.message, HasSubstr("pulling"));
  pass(Seconds(120), {});
  expect_status(Phase::Fenced, "ReportOverdue");
}

TEST_F(SlowStart, AKubeletsRefusalsAreFreeUpToALimit) {
  for (int round = 0; round < 6; ++round) {
    start();
    refuse("UnexpectedAdmissionError");
    expect_status(Phase::Queued, "Requeued");
  }
  start();
  refuse("UnexpectedAdmissionError");
  expect_status(Phase::Failed, "UnexpectedAdmissionError");
}

TEST_F(SlowStart, ALateRefusalMayBeOfAWorkerThatRan) {
  start();
  refuse("UnexpectedAdmissionError", Seconds(20));
  expect_status(Phase::Failed, "UnexpectedAdmissionError");
}

TEST_F(SlowStart, TheSchedulersRefusalsCostNoRetryAndTheirRecordStaysBounded) {
  const auto refused = [](Pod& pod) { pod.gated = false, pod.unschedulable = "no room"; };
  for (int round = 0; round < 20; ++round) {
    start();
    show(PodBuilder().with(refused));
    now += Seconds(2);
    look();
    EXPECT_EQ(pod_step(), WorkerStep::DeleteIfUnchanged);
    show(PodBuilder().with(refused).deleted(0));
    expect_status(Phase::Queued, "Requeued");
  }
  EXPECT_EQ(task.status.attempts.size(), 8U);
  EXPECT_EQ(task.status.attempts.back().number, 20);

  SchedulingSpec needs;
  RequeueAt requeue(now);
  avoid_refused_nodes(task.status, nullptr, needs, requeue);
  EXPECT_FALSE(needs.selectors.at(0).matches(node));
}

}  // namespace
}  // namespace taskworker::test
