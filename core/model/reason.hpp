#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace taskworker {

// Every reason that the controller gives, spelt as in the API. The docs say what each means.
// clang-format off
#define TASKWORKER_REASONS(X) \
  /* Why a task waits. */ \
  X(Busy) X(GPUsFenced) X(BehindOwner) X(OwnerFenced) X(NamespaceLimit) X(OverNamespaceLimit) \
  X(FitsNowhere) X(VolumeMissing) X(ClaimMissing) X(PodForbidden) X(PodNotCreated) \
  X(ConfigurationMissing) X(Retrying) X(Requeued) X(Reserving) X(ReservationLost) X(Paused) \
  X(Preempting) \
  /* How it goes on. */ \
  X(Reserved) X(Granted) X(Running) X(Succeeded) \
  /* Why a pod is stopped. */ \
  X(Cancelled) X(Deleted) X(SpecChanged) X(QueueTimeout) X(StartTimeout) X(RunTimeout) \
  X(CannotStart) X(Unschedulable) X(Superseded) X(GateBypassed) X(Disrupted) X(NodeRebooted) \
  X(WorkerExited) X(PeerFailed) X(NodeRefused) X(GPURefused) X(GPUFailed) X(Preempted) \
  /* Why it is fenced. */ \
  X(NodeNotReady) X(NodeDeleted) X(NodeReplaced) X(StillRunning) X(ReportOverdue) \
  X(PodVanished) \
  /* Why it has failed. */ \
  X(InvalidSpec) X(Restored) X(ReservationExpired) X(Error) X(OOMKilled) X(StartError) \
  X(DevicesOverridden) X(DevicesMissing) X(InitContainerFailed) X(WorkerLost) \
  /* Why nothing was staged. */ \
  X(NoOutput) X(InvalidOutput) X(InvalidState) X(Interrupted) X(AlreadyRan) X(VolumeFull) \
  X(VolumeNotWritable) X(NotAFolder) X(VolumeUnsupported) X(VolumeError) X(NotStaged) \
  /* Of conditions and Events. */ \
  X(Pending) X(Fenced) X(Staged) X(NeverStarted) X(NoReceipt) X(NotPublished) X(NoAnswer) \
  X(Accepted) X(Rejected) X(SpecWarning) X(ClaimNotCreated) X(GPULost) \
  /* Of a NodeInventory. */ \
  X(Ready) X(Cordoned) X(ChangePending) X(GPUsMissing) X(SharedGPUs) X(NodeMissing) \
  X(GPUsUnhealthy) X(NodeNotClean) \
  /* Of an Attestation. */ \
  X(AlreadySettled) X(AttemptIsRunning) X(AwaitingReport) X(UnknownAttempt)
// clang-format on

#define TASKWORKER_ENUMERATOR(name) name,
enum class Reason { TASKWORKER_REASONS(TASKWORKER_ENUMERATOR) };
#undef TASKWORKER_ENUMERATOR

#define TASKWORKER_SPELLING(name) std::string_view(#name),
inline constexpr std::array kReasonNames{TASKWORKER_REASONS(TASKWORKER_SPELLING)};
#undef TASKWORKER_SPELLING

// A status can also hold the kubelet's words, and those of a later version.
constexpr bool operator==(std::string_view word, Reason reason) {
  return word == kReasonNames.at(static_cast<std::size_t>(reason));
}

// A CamelCase word for programs, and a sentence that a person can act on.
struct Explanation {
  Explanation() = default;
  Explanation(Reason ours, std::string sentence)
      : reason(kReasonNames.at(static_cast<std::size_t>(ours))), message(std::move(sentence)) {}
  Explanation(std::string word, std::string sentence)
      : reason(std::move(word)), message(std::move(sentence)) {}

  std::string reason;
  std::string message;

  bool operator==(const Explanation&) const = default;
};

// Why a task has no grant.
struct Wait : Explanation {
  using Explanation::Explanation;
  Wait(Explanation why, std::string task = "")
      : Explanation(std::move(why)), blocked_by(std::move(task)) {}

  std::string blocked_by;  // namespace/name, if one task is in its way.

  bool operator==(const Wait&) const = default;
};

}  // namespace taskworker
