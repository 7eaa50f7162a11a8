#pragma once

#include <map>

#include "core/settlement/permit.hpp"
#include "tests/sim/model/stage.hpp"

namespace taskworker::sim {

// A node's agent: the real decisions of core/settlement/permit.hpp, with late news and late
// reports.
class Agent {
 public:
  // What it can see and do on its machine.
  struct Host {
    std::function<Sighting(const Uid&)> inspect;
    std::function<void(const Uid&)> stop_containers;
    std::function<void(const Uid&)> stop_sandbox;
    std::function<std::vector<ReportedGpu>()> gpus;
    std::function<std::set<std::string>()> occupied;
    std::function<bool()> kubelet_answers;
    std::function<bool()> is_slow;
  };

  Agent(Stage& stage, std::string node, Host host);

  void start(const std::string& boot_id);
  void crash() { running_ = false; }
  void set_connected(bool connected);
  [[nodiscard]] bool running() const { return running_; }

  // The kubelet's question before it creates a worker's container.
  bool permits(const Pod& pod, const std::vector<std::string>& gpus);
  void gpu_failed(const std::string& uuid);
  // Something has changed on its machine, or in the API server.
  void wake();

 private:
  void read_pods();
  void follow(const Uid& pod, Permit& permit);
  void publish();

  Stage& stage_;
  Host host_;
  NodeReport report_;
  std::map<Uid, Permit> permits_;
  bool running_ = false;
  bool connected_ = true;
  bool listed_ = false;
  bool awake_ = false;
  bool writing_ = false;
};

}  // namespace taskworker::sim
