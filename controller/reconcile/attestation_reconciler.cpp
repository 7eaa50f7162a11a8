#include "controller/reconcile/attestation_reconciler.hpp"

#include <fmt/core.h>

#include "controller/telemetry/log.hpp"
#include "core/model/names.hpp"
#include "core/settlement/attestations.hpp"

namespace taskworker {

AttestationReconciler::AttestationReconciler(const Dependencies& dependencies)
    : uses_(dependencies) {
  uses_.cache.attestation_changed.listen(
      [this](const Attestation& each) { uses_.queue.enqueue_changed(each.uid); });
  uses_.cache.attestation_removed.listen(
      [this](const Attestation& each) { uses_.queue.forget(each.uid); });
  uses_.worker_judged.listen([this](const Uid& worker) {
    for (const Uid& uid : uses_.cache.attestations_of_worker[worker]) uses_.queue.enqueue(uid);
  });
}

void AttestationReconciler::reconcile(const Uid& uid) {
  const Attestation& attestation = uses_.cache.attestations.at(uid);
  if (attestation.status.state != Attestation::State::Pending) return;
  const WorkerRecord* record = lookup(uses_.cache.workers, attestation.attempt);
  const Attestation::Status status =
      record ? review_attestation(record->state.worker, record->state.verdict) : refuse_unknown();
  if (status == attestation.status) return;

  uses_.queue.request<Attestation>(
      {.uid = uid}, WorkQueue::Lane::Urgent,
      [&](auto reply) {
        return uses_.attestations.write_status(attestation, status, std::move(reply));
      },
      [this, subject = "attestation " + attestation.name](kube::Result<Attestation> result) {
        if (!result.ok()) return WorkQueue::outcome_of(result.error(), subject);
        const Attestation::Status& written = result.value().status;
        log(Level::Info,
            fmt::format("{}: {}: {}", subject, name_of(written.state), written.why.message));
        uses_.cache.see(std::move(result.value()));
        return WorkQueue::Outcome::Progress;
      });
}

}  // namespace taskworker
