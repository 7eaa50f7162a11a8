#pragma once

#include "api/json.hpp"
#include "core/capacity/volumes.hpp"

namespace taskworker::api {

VolumeClaim decode_volume_claim(const Json& object);
Volume decode_volume(const Json& object);  // Throws InvalidInput for an unknown operator.

// A merge patch that adds to the claim's list, conditional on its version.
Json discard_patch(const VolumeClaim& claim, const DiscardedState& state);

}  // namespace taskworker::api
