// The cluster-scoped resources that keep a fence and that end one.
#pragma once

#include "api/json.hpp"
#include "core/model/attestation.hpp"
#include "core/model/pod.hpp"

namespace taskworker::api {

// With a version, it replaces exactly that version.
Json encode_tombstone(const Tombstone& tombstone);
Tombstone decode_tombstone(const Json& object);

Json encode_attestation(const Attestation& attestation);  // To create it, so with no status.
Attestation decode_attestation(const Json& object);

// For a PUT to /status, conditional on the attestation's UID and version.
Json status_update(const Attestation& attestation, const Attestation::Status& status);

}  // namespace taskworker::api
