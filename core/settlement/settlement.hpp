#pragma once

#include <optional>

#include "core/settlement/worker.hpp"

namespace taskworker {

// Whether a worker's processes are gone. docs/settlement.md gives the reasons for each rule.
struct Verdict {
  enum class State {
    Unchecked,  // The pod is missing from the cache, and a live read will tell more.
    Active,     // Starting or running, on a node that reports.
    Stopping,   // Proof is expected shortly.
    Uncertain,  // Proof is overdue or cannot come: the attempt is fenced.
    Settled,
  };

  State state = State::Unchecked;
  Explanation why;          // When Uncertain: what is missing, and how to end the fence.
  bool counted = false;     // When Uncertain: a live kubelet gives its devices to no other.
  Rare<Evidence> evidence;  // When Settled.

  // What would bring proof closer.
  bool wants_live_pod = false;
  bool wants_live_node = false;
  bool wants_deletion = false;

  [[nodiscard]] bool awaits_only_live_node() const {
    return state == State::Stopping && wants_live_node;
  }
  bool operator==(const Verdict&) const = default;
};

// How long an Event that has been read stands for.
inline constexpr Seconds kEventRefresh{30};

// A kubelet finishes a pull before it stops the pod, and that is no cause for doubt.
bool pull_may_delay_stop(const Worker& worker, RequeueAt& requeue);

// Other controllers write the phase too, but only a kubelet writes all that this asks for.
bool kubelet_reports_gone(const Pod& pod);

// Whether the agent's proof is there, and the live reads since then have found nothing against it.
bool agent_proves_gone(const Worker& worker);

// `node` is the cached Node that `worker.node()` names, or null. Time can turn a verdict into
// Uncertain, but never into Settled.
Verdict judge(const Worker& worker, const Node* node, RequeueAt& requeue);

}  // namespace taskworker
