#pragma once

#include <optional>
#include <string>

#include "core/model/attestation.hpp"
#include "core/model/policy.hpp"
#include "core/settlement/settlement.hpp"

namespace taskworker {

// Accepts an attestation of a fenced attempt, and refuses one that is plainly wrong. It stays
// Pending while the kubelet's own report is expected.
Attestation::Status review_attestation(const Worker& worker, const Verdict& verdict);

// The answer to an attestation that names no known pod.
Attestation::Status refuse_unknown();

// The reason that `policy` gives for attesting a fenced worker on `node` (null if deleted), if any.
std::optional<std::string> policy_reason(const Policy& policy, const Worker& worker,
                                         const Node* node);

}  // namespace taskworker
