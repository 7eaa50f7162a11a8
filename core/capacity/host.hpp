#pragma once

#include <optional>

#include "core/capacity/inventory.hpp"
#include "core/capacity/ledger.hpp"
#include "core/model/node.hpp"

namespace taskworker {

// A node, and how much of it can be granted.
class Host {
 public:
  Node node;
  Inventory inventory;
  Portion total;
  Portion attainable;  // What would be free if every worker that is not fenced or lasting finished.
  Portion free;
  Portion spare;  // As `free`, but with its counts overdrawn where they are, and nothing kept back.
  bool closed = false;                     // No GPU is granted here, whoever leaves.
  std::vector<const Hold*> yielding;       // Those that are preemptible or leaving.
  std::optional<int> lowest_pod_priority;  // Of its workers.
  std::optional<Ref> fenced_by;
  bool draining = false;  // GPUs are held under another binding, so none is granted until they end.
  bool resting = false;   // Its kubelet has just refused a worker, so its GPUs wait a moment.
  bool awaits_agent = false;  // It has just come back, and its agent has not yet found it clean.
  bool held_unseen = false;   // kube-scheduler takes some of what is held here to be free.

  // Brings the rest up to date with `node`. `others` is the load of pods that are not workers.
  void recount(Inventory derived, const Ledger::Usage& usage, const Resources& others);

  // Built on first use, since most clusters never have a constraint to match.
  [[nodiscard]] const rv1::PropertyNames& properties() const;
  void forget_properties() { properties_.reset(); }

 private:
  mutable std::optional<rv1::PropertyNames> properties_;
};

// What a node's NodeInventory shows. `host` is null if the node is gone.
InventoryStatus report(const Host* host, const Ledger::Usage& usage, rv1::Id rank);

}  // namespace taskworker
