// What a node's agent says of its GPUs and its workers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/attempt.hpp"
#include "core/model/pod.hpp"

namespace taskworker {

struct ReportedGpu {
  std::string uuid;
  rv1::Id index = 0;
  std::string model;
  std::int64_t memory_mib = 0;
  std::string fault;  // Why it must not be granted, and what ends that.

  [[nodiscard]] bool is_called(const std::string& name) const {
    return name == uuid || gpu_index(name) == index;
  }
  bool operator==(const ReportedGpu&) const = default;
};

struct WorkerReport {
  Uid pod;
  bool permitted = false;         // Otherwise its command has never run.
  std::string refusal;            // Why it will never be permitted.
  std::vector<std::string> gpus;  // UUIDs.
  std::string gpu_fault;          // What befell one of them under the worker.
  std::optional<Container> exit;  // As the container runtime has it.
  std::optional<GpuUse> use;
  bool proven = false;  // It can start no container again, and has no process.
  // No kubelet will say how it ended, and it was not the machine's shutdown.
  bool kubelet_silent = false;

  bool operator==(const WorkerReport&) const = default;
};

struct NodeReport {
  enum class State {
    Off,
    Serving,
    NotClean,  // A worker that nothing fences any more still has processes.
  };

  std::string name;   // Its node's.
  std::string agent;  // Names the agent's record of permits, which lasts as long as the disk.
  std::string boot_id;
  State state = State::Off;
  std::vector<ReportedGpu> gpus;
  std::vector<WorkerReport> workers;

  bool operator==(const NodeReport&) const = default;
};

}  // namespace taskworker
