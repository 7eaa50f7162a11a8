#pragma once

#include <map>

#include "agent/gpu_monitor.hpp"
#include "agent/kubelet.hpp"
#include "agent/permit_store.hpp"
#include "agent/pods.hpp"
#include "agent/runtime.hpp"
#include "kube/backoff.hpp"
#include "kube/event_loop.hpp"

namespace taskworker::agent {

// What the parts of the agent share.
struct Host {
  kube::EventLoop& loop;
  PermitStore& store;
  Pods& pods;
  GpuMonitor& gpus;
  const Runtime& runtime;
  const Kubelet& kubelet;
};

// Follows each worker from its permit to its proof, and stops those that no kubelet will.
class Workers {
 public:
  explicit Workers(const Host& host);

  // Looks at the pod soon, and then for as long as there is something to wait for.
  void follow(const Uid& pod);

  Signal<> changed;

 private:
  struct Watch {
    kube::Handle looking;
    bool look_again = false;
    kube::Handle wake;
    kube::Backoff pace{kube::Duration(8), kube::Duration(1000)};
    PermitStep step = PermitStep::None;
    std::map<std::string, kube::Handle> stopping;  // By the runtime's ID.
    kube::Handle asking_kubelet;
    kube::Handle forgetting;
    bool kubelet_silent = false;
    std::optional<kube::Instant> doomed_at;
  };

  void see(const Pod& pod);
  void see_gone(const Uid& pod);
  void see_tombstone(const Uid& pod);

  void act(const Uid& pod, const Inspection& found);
  void await_exit(const Uid& pod, std::optional<pid_t> process);
  void stop_containers(const Uid& pod, const Inspection& found);
  void stop(const Uid& pod, const std::string& id, std::function<void()> call);
  void check_gpus(const Uid& pod);
  void ask_kubelet(const Uid& pod, kube::Duration delay);
  void tidy(const Uid& pod);
  void look_in(const Uid& pod, kube::Duration delay);

  Host host_;
  std::map<Uid, Watch> watches_;
};

}  // namespace taskworker::agent
