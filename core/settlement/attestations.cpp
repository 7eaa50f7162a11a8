#include "core/settlement/attestations.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace taskworker {

Attestation::Status review_attestation(const Worker& worker, const Verdict& verdict) {
  using enum Attestation::State;
  const auto answer = [&](Attestation::State state, Explanation why) {
    return Attestation::Status{state, std::move(why), worker.assignment.task.path(), worker.node()};
  };
  switch (verdict.state) {
    case Verdict::State::Uncertain:
      return answer(Accepted,
                    {Reason::Accepted, "It ends the fence, in place of the kubelet's report."});
    case Verdict::State::Settled:
      return answer(Refused,
                    {Reason::AlreadySettled, "The attempt settled without this attestation."});
    case Verdict::State::Active:
      return answer(Refused, {Reason::AttemptIsRunning,
                              "The attempt is starting or running on a healthy node. To stop it, "
                              "set spec.cancel on its TaskWorker. If the node has just died, wait "
                              "for the phase Fenced and create a new Attestation."});
    case Verdict::State::Unchecked:
    case Verdict::State::Stopping: break;
  }
  return answer(Pending, {Reason::AwaitingReport,
                          "The attempt is stopping, and its kubelet may yet "
                          "report. This applies if the attempt is fenced."});
}

Attestation::Status refuse_unknown() {
  return {Attestation::State::Refused,
          {Reason::UnknownAttempt,
           "No unsettled attempt has this UID. Set spec.attemptUID to the "
           "podUID of the fenced entry in the TaskWorker's status.attempts."}};
}

std::optional<std::string> policy_reason(const Policy& policy, const Worker& worker,
                                         const Node* node) {
  if (worker.node().empty()) return std::nullopt;
  if (policy.attest_deleted_nodes && (!node || worker.node_replaced)) {
    return fmt::format("Node {} was deleted, and --attest-deleted-nodes is set.", worker.node());
  }
  const auto out_of_service = [](const Taint& taint) {
    return taint.key == "node.kubernetes.io/out-of-service";
  };
  // A node that still reports has not been powered off, whatever its taints say.
  if (policy.attest_out_of_service && node && !node->ready && !worker.node_replaced &&
      std::ranges::any_of(node->taints, out_of_service)) {
    return fmt::format("Node {} is out of service, and --attest-out-of-service is set.",
                       worker.node());
  }
  return std::nullopt;
}

}  // namespace taskworker
