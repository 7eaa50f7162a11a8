#include "core/settlement/settlement.hpp"

#include <gmock/gmock.h>

#include "core/settlement/attestations.hpp"
#include "tests/core/builders.hpp"

namespace taskworker::test {
namespace {

using ::testing::HasSubstr;
using Kind = Container::Kind;
using State = Verdict::State;

class Settlement : public ::testing::Test {
 protected:
  // Judges as the controller does, with the live read of the node if one is asked for.
  Verdict verdict_on(Worker& worker, Seconds later = Seconds(0)) {
    RequeueAt requeue(kStart + later);
    const Node* cached = node ? &*node : nullptr;
    if (judge(worker, cached, requeue).wants_live_node) worker.see_live_node(node);
    return judge(worker, cached, requeue);
  }

  Verdict verdict_on(const Pod& pod, Seconds later = Seconds(0)) {
    Worker worker = worker_with(pod);
    return verdict_on(worker, later);
  }

  void expect_reported(const Pod& pod) {
    const Verdict verdict = verdict_on(pod);
    ASSERT_EQ(verdict.state, State::Settled);
    EXPECT_EQ(verdict.evidence.value().kind, Evidence::Kind::KubeletReport);
  }

  // No amount of waiting settles it.
  void expect_fenced(const Pod& pod, const std::string& reason) {
    const Verdict verdict = verdict_on(pod, Seconds(86'400));
    EXPECT_EQ(verdict.state, State::Uncertain);
    EXPECT_EQ(verdict.why.reason, reason);
    EXPECT_THAT(verdict.why.message, HasSubstr("Attestation with attemptUID uid-pod"));
  }

  void boot(const std::string& boot_id, const std::string& machine = "machine-n1") {
    Node& known = node.value();
    known.machine = {machine, boot_id, ++known.version};
  }

  static Worker vanished() {
    Worker worker = worker_with(PodBuilder().bound().sandbox(true).running());
    worker.see_absence(Worker::Presence::Vanished);
    return worker;
  }

  std::optional<Node> node = node_with("n1", 1);
};

TEST_F(Settlement, NormalExit) { expect_reported(PodBuilder().reported(0, "Completed")); }

TEST_F(Settlement, InitContainerFails) {
  expect_reported(
      PodBuilder().bound().terminal().sandbox(false).exited(1, "Error", Kind::Init).waiting());
}

TEST_F(Settlement, ImageMissingThenDeleted) {
  EXPECT_EQ(verdict_on(PodBuilder().bound().waiting("ImagePullBackOff")).state, State::Active);
  expect_reported(PodBuilder().deleted().reported(137, "ContainerStatusUnknown"));
}

TEST_F(Settlement, KubeletRejectsThePod) {
  const Verdict rejected = verdict_on(PodBuilder().bound().terminal());
  EXPECT_EQ(rejected.state, State::Stopping);
  EXPECT_TRUE(rejected.wants_deletion);
  expect_reported(PodBuilder().deleted(0).reported(137, "ContainerStatusUnknown"));
}

TEST_F(Settlement, RestartedKubeletRejectsARunningPod) {
  Worker worker = worker_with(PodBuilder().bound().sandbox(true).running());
  worker.see_pod(PodBuilder().bound().terminal().with([](Pod& pod) { pod.version = 21; }), kStart);
  EXPECT_EQ(verdict_on(worker).state, State::Stopping);
  EXPECT_TRUE(verdict_on(worker).wants_deletion);
  expect_fenced(PodBuilder().bound().terminal().deleted(0), "ReportOverdue");
}

TEST_F(Settlement, NodeDeleted) {
  node.reset();
  expect_fenced(PodBuilder().bound().sandbox(true).running(), "NodeDeleted");
  expect_fenced(PodBuilder().bound().terminal().deleted(0).sandbox(true).running(), "NodeDeleted");
}

TEST_F(Settlement, OutOfServiceTaint) {
  node->ready = false;
  node->taints = {{"node.kubernetes.io/out-of-service", "", "NoExecute"}};
  expect_fenced(PodBuilder().bound().terminal().deleted(0).sandbox(true).running(), "NodeNotReady");
}

TEST_F(Settlement, AnotherControllerWritesFailed) {
  const Pod pod = PodBuilder().bound().terminal().sandbox(true).running();
  EXPECT_EQ(verdict_on(pod).state, State::Uncertain);
  expect_fenced(pod, "StillRunning");
}

TEST_F(Settlement, PendingOnAPartitionedNodeThenFailedByPodGc) {
  node->ready = false;
  expect_fenced(PodBuilder().bound().terminal().sandbox(false).waiting(), "NodeNotReady");
  expect_fenced(PodBuilder().bound().terminal().waiting(), "NodeNotReady");
}

TEST_F(Settlement, ForceDeleteWithTheFinalizerPresent) {
  const Pod pod = PodBuilder().bound().sandbox(true).running().deleted(0);
  EXPECT_EQ(verdict_on(pod).state, State::Stopping);
  expect_fenced(pod, "ReportOverdue");
  expect_reported(PodBuilder().deleted(0).reported(137));
}

TEST_F(Settlement, ForceDeleteWithTheFinalizerStripped) {
  Worker worker = vanished();
  EXPECT_EQ(verdict_on(worker, Seconds(86'400)).why.reason, "PodVanished");
}

TEST_F(Settlement, RebootAlsoAfterTheNodeWasDeleted) {
  boot("boot-2");
  EXPECT_EQ(verdict_on(PodBuilder().bound().sandbox(true).running()).state, State::Active);
  expect_reported(PodBuilder().reported(255, "Unknown"));
  node.reset();
  expect_reported(PodBuilder().deleted(0).reported(255, "Unknown"));
}

TEST_F(Settlement, EveryClauseOfTheReportIsNeeded) {
  for (const Pod& pod : std::initializer_list<Pod>{
           PodBuilder().bound().sandbox(false).exited(137, "ContainerStatusUnknown"),
           PodBuilder().bound().terminal().sandbox(true).exited(0),
           PodBuilder().bound().terminal().exited(0),
           PodBuilder().reported(0).running(Kind::Main),
           PodBuilder().reported(0).running(Kind::Init),
           PodBuilder().reported(0).running(Kind::Ephemeral),
       }) {
    EXPECT_NE(verdict_on(pod, Seconds(86'400)).state, State::Settled);
  }
}

TEST_F(Settlement, AnUnboundPodSettlesOnceItIsBeingDeleted) {
  EXPECT_EQ(verdict_on(PodBuilder()).state, State::Active);
  EXPECT_EQ(verdict_on(PodBuilder().deleted()).evidence.value().kind, Evidence::Kind::NeverBound);
}

TEST_F(Settlement, ACacheMissProvesNothing) {
  Worker worker = worker_with(PodBuilder().bound().running());
  worker.see_absence(Worker::Presence::Missing);
  EXPECT_EQ(verdict_on(worker).state, State::Unchecked);
}

TEST_F(Settlement, OnlyARebootAfterTheVanishingCounts) {
  Worker worker = vanished();
  boot("boot-2");
  EXPECT_EQ(verdict_on(worker).state, State::Uncertain);
  boot("boot-3");
  EXPECT_EQ(verdict_on(worker).evidence.value().kind, Evidence::Kind::Reboot);
}

TEST_F(Settlement, AStaleNodeCacheIsNoReboot) {
  Worker worker = vanished();
  const Node stale = node.value();
  boot("boot-2");
  worker.see_live_node(node);
  node = stale;
  EXPECT_EQ(verdict_on(worker).state, State::Uncertain);
}

TEST_F(Settlement, AnotherMachineUnderTheSameNameProvesNothing) {
  Worker worker = vanished();
  EXPECT_EQ(verdict_on(worker).state, State::Uncertain);
  boot("boot-2", "impostor");
  EXPECT_EQ(verdict_on(worker).state, State::Uncertain);
  expect_fenced(PodBuilder().reported(137, "ContainerStatusUnknown"), "NodeReplaced");
}

TEST_F(Settlement, AnAttestationCountsOnceThePodCannotStart) {
  node->ready = false;
  Worker worker = worker_with(PodBuilder().bound().waiting());
  const auto attestation =
      std::make_shared<Attestation>(Attestation{.name = "off", .reason = "Powered off."});
  worker.attestation = attestation;
  attestation->status = review_attestation(worker, verdict_on(worker));
  EXPECT_EQ(verdict_on(worker).state, State::Uncertain);
  EXPECT_TRUE(verdict_on(worker).wants_deletion);

  worker.see_pod(PodBuilder().bound().waiting().deleted(), kStart);
  EXPECT_EQ(verdict_on(worker).evidence,
            (Evidence{Evidence::Kind::Attestation, "Powered off.", "off", kStart}));
}

TEST_F(Settlement, AnAttestationOfARunningAttemptIsRefused) {
  Worker worker = worker_with(PodBuilder().bound().running());
  EXPECT_EQ(review_attestation(worker, verdict_on(worker)).state, Attestation::State::Refused);
}

TEST_F(Settlement, PoliciesApplyOnlyWhenSet) {
  const Worker worker = vanished();
  node->taints = {{"node.kubernetes.io/out-of-service", "", "NoExecute"}};
  const Policy both{.attest_deleted_nodes = true, .attest_out_of_service = true};
  EXPECT_FALSE(policy_reason(both, worker, &*node)) << "the node still reports";
  node->ready = false;
  EXPECT_TRUE(policy_reason({.attest_out_of_service = true}, worker, &*node));
  EXPECT_FALSE(policy_reason({.attest_deleted_nodes = true}, worker, &*node));
  EXPECT_TRUE(policy_reason({.attest_deleted_nodes = true}, worker, nullptr));
  EXPECT_FALSE(policy_reason({.attest_out_of_service = true}, worker, nullptr));
}

}  // namespace
}  // namespace taskworker::test
