#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/model/grant.hpp"
#include "core/model/index.hpp"

namespace taskworker {

// What may have only one worker at a time: an owner in a namespace, or else the task itself.
class OwnerLock {
 public:
  OwnerLock(const Ref& task, const std::string& owner)
      : key_(owner.empty() ? task.uid : Uid(task.ns + "/" + owner)) {}

  auto operator<=>(const OwnerLock&) const = default;

 private:
  Uid key_;
};

// What it would cost to stop a worker whose task has agreed to that.
struct Preemptible {
  int priority = 0;
  std::int64_t all_gpus = 0;  // Of its gang.
  Time since;

  bool operator==(const Preemptible&) const = default;
};

// A claim on resources and on a turn, by a tentative grant or by a worker that has not settled.
struct Hold {
  Ref task;
  OwnerLock lock;
  Grant grant;
  bool fenced = false;
  bool counted = false;  // It is fenced, but a live kubelet gives its devices to no other pod.
  bool lasting = false;
  bool reserved = false;  // It has no pod, so no ResourceQuota counts it.
  bool growing = false;   // A reservation that has its template, and may wait for CPUs or memory.
  std::vector<std::string> volume_claims;  // That it mounts, as namespace/name.
  std::optional<Preemptible> preemptible;
  bool leaving = false;             // It has ended or is being stopped, and is expected to settle.
  std::optional<int> pod_priority;  // Once it has a pod.

  [[nodiscard]] bool stuck() const { return fenced || lasting; }  // No task should wait for it.
  // The kubelet picked its devices, and may hand them out again while its processes live. Its own
  // agent would refuse that to a pod that must ask it.
  [[nodiscard]] bool fences_all_gpus(const std::string& asked_agent) const {
    return fenced && !counted && grant.load.gpus > 0 && grant.binding == Binding::DevicePlugin &&
           (asked_agent.empty() || asked_agent != grant.agent);
  }
  bool operator==(const Hold&) const = default;
};

// Some part of one node.
struct Portion {
  rv1::IdSet gpus;
  rv1::IdSet cores;
  Resources load;

  Portion& operator-=(const Portion& other);
  friend Portion operator-(Portion left, const Portion& right) { return left -= right; }
  bool operator==(const Portion&) const = default;
};

// Who holds what. Holds are keyed by node name, so they outlive the Node. They may overlap, as when
// a former leader's gated pod turns up late: a GPU is free only when no hold names it.
class Ledger {
 public:
  using Usage = std::vector<const Hold*>;

  // What one namespace holds.
  struct Holdings {
    std::int64_t gpus = 0;  // Granted, reserved or fenced.
    std::int64_t stuck = 0;
    std::int64_t leaving = 0;
    Resources reserved;
  };

  // Adds or replaces the hold of `holder`.
  void put(const Uid& holder, Hold hold);
  void release(const Uid& holder);

  // Pointers and usages are valid until the next change.
  [[nodiscard]] const Hold* find(const Uid& holder) const;
  // A holder of the turn other than `self`: a fenced one, if there is any.
  [[nodiscard]] const Hold* holder_of(const OwnerLock& lock, const Uid& self) const;
  [[nodiscard]] std::vector<std::string> nodes_with_fenced_gpus(std::size_t limit) const;
  [[nodiscard]] Usage usage(const std::string& node) const;
  [[nodiscard]] const std::set<Uid>& mounting(const std::string& claim) const {
    return by_claim_[claim];
  }
  [[nodiscard]] Holdings holdings(const std::string& ns) const;
  [[nodiscard]] bool has_fences() const { return !fenced_.empty(); }
  [[nodiscard]] const std::map<Uid, Hold>& holds() const { return holds_; }
  // How many holds are preemptible, by namespace and priority.
  [[nodiscard]] const std::map<std::pair<std::string, int>, int>& preemptible() const {
    return preemptible_;
  }
  [[nodiscard]] std::size_t size() const { return holds_.size(); }

 private:
  void tally(const Hold& hold, int sign);

  std::map<Uid, Hold> holds_;
  std::map<std::string, Holdings> by_namespace_;
  Index<std::string> by_node_;
  Index<std::string> by_claim_;
  Index<OwnerLock> by_lock_;
  std::set<Uid> fenced_;
  std::map<std::pair<std::string, int>, int> preemptible_;
};

bool fences_all_gpus(const Ledger::Usage& usage, const std::string& asked_agent);

}  // namespace taskworker
