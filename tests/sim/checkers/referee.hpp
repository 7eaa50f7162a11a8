#pragma once

#include <optional>
#include <string>

#include "tests/sim/model/stage.hpp"

namespace taskworker::sim {

// The seven of docs/settlement.md, and then what docs/placement.md says of grants and inventories.
enum class Promise {
  OneHolder = 1,
  NoGuess,
  OnePod,
  SeparateFacts,
  EverythingEnds,
  OnlyStore,
  Isolation,
  Placement
};

// As in "promise 2".
std::string title_of(Promise promise);

// Whether two grants have a GPU ID or a device's name in common.
bool share_a_gpu(const Grant& one, const Grant& other);

struct Violation {
  Promise promise = Promise::OneHolder;
  std::string what;
};

// Marks an attestation whose author is wrong. Every other one is held to the promises.
inline constexpr const char* kFalseReason = "A guess.";

// The state of the replica that holds the Lease.
struct Leadership {
  bool rebuilding = false;
  std::optional<Instant> calm_since;  // Active, and free of faults.
};

// Compares what the controllers do with the truth, and keeps the first broken promise.
class Referee {
 public:
  explicit Referee(Stage& stage);

  // Called after every step.
  void check(const Leadership& leadership);

  // What a controller has done.
  void gate_lifted(const Pod& pod, const std::string& rendezvous);
  void pod_released(const Uid& pod, std::string_view how);
  void task_ended(const Uid& task);

  // Called by a kubelet, before the process joins the truth.
  void process_starts(const Process& process);

  // Puts a pod outside the promises. tests/sim/README.md lists each `window`.
  void excuse(PodFacts& pod, std::string_view window);

  // Whether a process of the pod lives, or could still start.
  [[nodiscard]] bool may_run(const PodFacts& pod) const;

  void fail(Promise promise, std::string what);
  [[nodiscard]] const std::optional<Violation>& violation() const { return violation_; }

 private:
  void pod_changed(const Table<Pod>::Change& change);
  void node_changed(const Table<Node>::Change& change);
  void attestation_changed(const Attestation& attestation);
  void status_changed(const TaskStatus& before, const Task& task);
  void check_facts(const Task& task);
  void check_gang(const Task& task, const Pod& pod, const std::string& rendezvous);
  void check_order(const Task& task);
  void check_pair(const PodFacts& first, const PodFacts& second);
  void follow_records(PodFacts& pod, const Leadership& leadership);

  Stage& stage_;
  Truth& truth_;
  std::optional<Violation> violation_;
  bool changed_ = false;
  bool was_rebuilding_ = false;
  Instant checked_at_;
};

}  // namespace taskworker::sim
