#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/cgroups.hpp"
#include "core/settlement/permit.hpp"
#include "runtime.grpc.pb.h"

namespace taskworker::agent {

struct Inspection {
  Sighting sighting;
  std::vector<std::string> sandboxes;   // The IDs of those that run.
  std::vector<std::string> containers;  // Likewise.
  std::optional<pid_t> process;         // One whose exit may be news.
};

// The node's container runtime. Every call blocks, and throws if it fails.
class Runtime {
 public:
  Runtime(const std::filesystem::path& socket, Cgroups cgroups);

  // `worker` is the name of its container, if that is known.
  [[nodiscard]] Inspection inspect(const Uid& pod, const std::string& worker) const;
  void stop_container(const std::string& id, Seconds grace) const;
  void stop_sandbox(const std::string& id) const;

  [[nodiscard]] const Cgroups& cgroups() const { return cgroups_; }

 private:
  [[nodiscard]] Container read_exit(const std::string& id) const;

  std::unique_ptr<runtime::v1::RuntimeService::Stub> stub_;
  Cgroups cgroups_;
};

}  // namespace taskworker::agent
