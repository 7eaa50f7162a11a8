#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/basics.hpp"
#include "core/model/resources.hpp"

namespace taskworker {

using Labels = std::map<std::string, std::string, std::less<>>;

// The computer behind a node name, and which of its boots.
struct Machine {
  std::string system_uuid;
  std::string boot_id;
  Version seen_at = 0;  // The Node's version, so that a stale cache cannot pass for a change.

  // Whether `later` shows this computer after a reboot.
  [[nodiscard]] bool rebooted_into(const Machine& later) const {
    return later.seen_at > seen_at && is(later) && !boot_id.empty() && !later.boot_id.empty() &&
           later.boot_id != boot_id;
  }

  // Whether `later` shows another computer under the same name.
  [[nodiscard]] bool replaced_by(const Machine& later) const {
    return later.seen_at > seen_at && !system_uuid.empty() && !later.system_uuid.empty() &&
           !is(later);
  }

  [[nodiscard]] bool is(const Machine& other) const {
    return !system_uuid.empty() && system_uuid == other.system_uuid;
  }

  bool operator==(const Machine&) const = default;
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  bool operator==(const Taint&) const = default;
};

struct Node {
  std::string name;
  Version version = 0;
  Machine machine;
  bool ready = false;
  bool cordoned = false;
  Labels labels;
  std::vector<Taint> taints;
  Resources allocatable;
  std::int64_t gpu_capacity = 0;  // With those that are unhealthy.
  bool has_permits = false;       // Its kubelet is in touch with a node agent.
  // When it last became ready, if it is and has ever had an agent.
  std::optional<Time> agent_due_since;
};

// A pod that is not a worker, once it is bound to a node.
struct Neighbour {
  enum class State {
    Live,
    WrittenOff,  // Its phase is terminal, but its kubelet last saw it running.
    Stopped,
  };

  Uid uid;
  std::string node;
  Resources load;
  State state = State::Live;
  Seconds grace{};
  bool has_claims = false;                 // On DRA devices.
  std::vector<std::string> volume_claims;  // As namespace/name.
  int priority = 0;                        // Of its PriorityClass.

  bool operator==(const Neighbour&) const = default;
};

}  // namespace taskworker
