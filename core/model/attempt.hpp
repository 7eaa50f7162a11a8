#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/basics.hpp"
#include "core/model/grant.hpp"
#include "core/model/staging.hpp"

namespace taskworker {

// Why we know that a worker's processes are gone.
struct Evidence {
  enum class Kind { KubeletReport, NeverBound, Reboot, Attestation, AgentReport };

  Kind kind = Kind::KubeletReport;
  std::string detail;
  std::string attestation;  // Its name, for that kind.
  Time at;

  bool operator==(const Evidence&) const = default;
};

// Why an attempt's pod is being stopped. Recorded before we stop it.
struct Stop {
  Reason reason = Reason::Cancelled;
  std::string message;
  Time at;  // A worker that ended before this had not been told to.

  bool operator==(const Stop&) const = default;
};

struct Exit {
  int code = 0;
  int signal = 0;
  std::string reason;  // The kubelet's: Completed, Error, OOMKilled.

  bool operator==(const Exit&) const = default;
};

// What the node's agent measured while the worker ran.
struct GpuUse {
  int utilisation_percent = 0;       // The mean over its time and its GPUs.
  std::int64_t peak_memory_mib = 0;  // On any one of them.

  bool operator==(const GpuUse&) const = default;
};

// One pod of a task, from its grant to its settlement.
struct Attempt {
  int number = 0;  // The members of a gang share it.
  int member = 0;
  std::string pod_name;
  Uid pod_uid;
  Grant grant;
  Machine machine;
  bool node_replaced = false;  // Another computer took the node's name, so no report counts.
  Time granted_at;
  std::optional<Time> started_at;
  std::optional<Time> finished_at;
  Rare<Exit> exit;      // Of the worker container.
  RunnerReport report;  // With staging.
  Rare<Stop> stop;
  Rare<Explanation> failure;      // Once settled, unless it succeeded.
  Rare<Evidence> evidence;        // Present exactly when it has settled.
  std::string fence_reason;       // For as long as this pod is fenced.
  std::optional<Time> fenced_at;  // Kept if the fence lasted to its end.
  // The agent's proof frees its GPUs. The evidence follows once it is known how the worker ended.
  std::optional<Time> freed_at;
  std::vector<std::string> gpu_uuids;
  std::optional<GpuUse> use;

  bool operator==(const Attempt&) const = default;
};

}  // namespace taskworker
