#pragma once

#include <string>

#include "core/model/basics.hpp"

namespace taskworker {

// An administrator's word that one attempt's processes are gone. It counts only once Accepted, and
// a refusal is final: it cannot lie in wait for a later fence.
struct Attestation {
  enum class State { Pending, Accepted, Refused };

  struct Status {
    State state = State::Pending;
    Explanation why;
    std::string task;  // namespace/name, if the attempt is known.
    std::string node;

    bool operator==(const Status&) const = default;
  };

  std::string name;
  Uid uid;
  Version version = 0;
  Uid attempt;  // The pod's UID.
  std::string reason;
  Status status;
};

}  // namespace taskworker
