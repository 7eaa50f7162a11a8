#pragma once

#include <list>
#include <string>

#include "agent/device_plugin.hpp"
#include "agent/workers.hpp"

namespace taskworker::agent {

// Answers the kubelet when it is about to create a worker's container.
class Gate {
 public:
  Gate(const Host& host, Workers& workers, std::string gpu_resource)
      : host_(host), workers_(workers), gpu_resource_(std::move(gpu_resource)) {}

  void ask(const std::string& permit, DevicePlugin::Answer answer);

  Signal<> out_of_touch;  // With the API server, until the pods have been listed again.

 private:
  struct Question {
    DevicePlugin::Answer answer;
    kube::Instant asked_at;
    Allotment allotment;
    bool relisted = false;
    kube::Handle step;
  };
  using Open = std::list<Question>::iterator;

  void find_pod(Open question);
  void look_for_container(Open question, const Uid& pod);
  void judge(Open question, const Uid& pod);
  void conclude(Open question, const std::string& refusal);

  Host host_;
  Workers& workers_;
  std::string gpu_resource_;
  std::list<Question> open_;
};

}  // namespace taskworker::agent
