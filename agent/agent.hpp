#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "agent/gate.hpp"
#include "agent/publisher.hpp"
#include "api/names.hpp"

namespace taskworker::agent {

struct Options {
  std::string node;
  std::string gpu_resource = api::kDefaultGpuResource;
  std::filesystem::path kubelet_folder = "/var/lib/kubelet";
  std::filesystem::path runtime_socket = "/run/containerd/containerd.sock";
  std::filesystem::path cgroups = "/sys/fs/cgroup";

  // Where a kubelet's plugins keep their files. Programs can be run from there on any distribution.
  [[nodiscard]] std::filesystem::path own_folder() const {
    return kubelet_folder / "plugins/taskworker.dev";
  }
};

// Wires the parts together. It is never destroyed, since one of its threads may be stuck in NVML.
class Agent {
 public:
  // Throws if the node lacks something that it needs.
  Agent(kube::EventLoop& loop, kube::Client& client, const Options& options,
        const std::string& boot_id);

  void set_node(Uid node) { publisher_.set_owner(std::move(node)); }

  // Tells the controller to ask for no more permits, and then calls `done`.
  void shut_down(const std::function<void()>& done);

 private:
  void publish();
  [[nodiscard]] NodeReport::State state() const;
  [[nodiscard]] std::set<pid_t> rightful_processes() const;

  kube::EventLoop& loop_;
  Options options_;
  std::filesystem::path folder_;
  Runtime runtime_;
  Kubelet kubelet_;
  PermitStore store_;
  Pods pods_;
  GpuMonitor gpus_;
  Host host_{loop_, store_, pods_, gpus_, runtime_, kubelet_};
  Workers workers_{host_};
  Gate gate_;
  Publisher publisher_;
  std::optional<DevicePlugin> plugin_;
  bool connected_ = false;
  bool in_touch_ = true;
  bool stopping_ = false;
  NodeReport::State logged_ = NodeReport::State::Off;
  kube::Handle publishing_;
  kube::Handle last_wait_;
};

}  // namespace taskworker::agent
