// NVIDIA's management library, loaded at run time. On a sick GPU any call may block for ever.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/model/node_report.hpp"

namespace taskworker::agent {

struct GpuSample {
  ReportedGpu gpu;     // With no fault.
  unsigned minor = 0;  // Of its device file.
  bool lost = false;   // It has fallen off the bus, or must be reset, and says no more.
  bool rows_to_remap = false;
  std::vector<pid_t> processes;
  std::optional<unsigned> utilisation_percent;
  std::int64_t used_mib = 0;
};

struct Xid {
  std::string uuid;
  std::uint64_t code = 0;
};

class Nvml {
 public:
  // Null if there is no library, or no driver.
  static std::unique_ptr<Nvml> load(const char* library = "libnvidia-ml.so.1");

  // Of the GPUs that are not split by MIG. Throws if the processes of one cannot be listed.
  [[nodiscard]] std::vector<GpuSample> sample() const;

  // Waits some seconds for one. Another thread may sample meanwhile.
  [[nodiscard]] std::optional<Xid> next_xid() const;

 private:
  explicit Nvml(void* library) : library_(library) {}

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const;
  void discover();

  void* library_;
  void* events_ = nullptr;
  std::vector<std::pair<void*, GpuSample>> devices_;
};

}  // namespace taskworker::agent
