#pragma once

#include <sys/types.h>

#include <filesystem>
#include <set>
#include <string>

#include "core/model/basics.hpp"

namespace taskworker::agent {

// The cgroups that a kubelet makes for pods: v1 or v2, named by cgroupfs or by systemd.
class Cgroups {
 public:
  // Throws if `mount` has no cgroup for pods, since all would then look empty.
  explicit Cgroups(const std::filesystem::path& mount);

  // Of a pod, or of its container with this ID.
  [[nodiscard]] std::set<pid_t> processes(const Uid& pod, const std::string& container = "") const;

 private:
  std::filesystem::path pods_;
};

}  // namespace taskworker::agent
