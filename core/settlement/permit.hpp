// The decisions of a node's agent. README.md gives the reasons.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/model/node_report.hpp"

namespace taskworker {

// One pod as the runtime and the kernel show it. The fields are read in this order.
struct Sighting {
  bool sandbox_runs = false;
  std::optional<Container> worker;  // Waiting, if it has been created and not started.
  bool containers_run = false;
  bool has_processes = false;  // In its cgroups, the sandbox's own included.
  bool only_pause = false;     // All of them are the sandbox's own.
};

enum class PermitStep {
  None,
  AwaitStart,
  AwaitExit,
  StopContainers,  // Unless its kubelet does.
  StopSandbox,
  CheckGpus,  // If no process is on them, it is proven gone.
};

// A worker's leave to start: given at most once, and in the end sealed.
struct Permit {
  // These outlast the agent and a reboot.
  WorkerReport report;
  bool sealed = false;
  std::string boot_id;  // In which it was given.
  bool has_init_containers = false;
  bool has_companions = false;
  Seconds grace{};

  // These are learnt again after a restart.
  bool gone = false;
  bool doomed = false;    // Its pod is gone, or being deleted.
  bool ended = false;     // Its pod's phase is terminal.
  bool released = false;  // The controller needs no more proof.
  bool tombstoned = false;
  bool dropped_by_kubelet = false;  // The kubelet answers, and no longer knows the pod.
  bool may_run = true;              // Any of its containers.

  void see_pod(const Pod& pod);
  void see_pod_gone();
  void see_boot(const std::string& boot);
  PermitStep follow(const Sighting& seen);

  // The caller has just called `follow`, and found no reason to refuse.
  void give(std::vector<std::string> gpus, const std::string& boot);
  void refuse(std::string why);

  [[nodiscard]] bool may_use_gpus() const { return report.permitted && may_run && !report.exit; }
  // It runs on, and nothing keeps others off its node.
  [[nodiscard]] bool is_at_large() const {
    return report.permitted && may_run && (gone || released) && !tombstoned;
  }

 private:
  [[nodiscard]] bool can_be_proven() const;
};

struct Veto {
  std::string why;
  bool may_pass = false;  // In a moment.
};

// What a worker is about to start on.
struct Start {
  Uid pod;
  std::vector<std::string> gpus;  // UUIDs, where NVML knows them.
  std::int64_t memory_mib = 0;    // The least that each must have.
};

// Why it must not. `occupied` are the GPUs that have a process.
std::optional<Veto> find_veto(const Start& start, const std::map<Uid, Permit>& permits,
                              const std::vector<ReportedGpu>& gpus,
                              const std::set<std::string>& occupied);

}  // namespace taskworker
