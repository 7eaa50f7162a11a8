#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "kube/backoff.hpp"
#include "kube/client.hpp"

namespace taskworker {

// Applies the node agent's DaemonSet, which the chart leaves in a ConfigMap. Were it Helm's own, a
// policy that forbids it, or one dead node, would fail the whole install or upgrade. The ConfigMap
// owns it, so they go together. Every replica applies the same thing, so none has to lead.
class AgentRollout {
 public:
  AgentRollout(kube::Client& client, std::string ns);

 private:
  void apply();
  void try_pod();
  void fail(const kube::Error& error);

  kube::Client& client_;
  std::string ns_;
  kube::Json daemon_set_;
  std::string refusal_;  // As last logged.
  kube::Backoff backoff_{std::chrono::seconds(1), std::chrono::minutes(5)};
  kube::Handle step_;
  kube::Handle watch_;
};

}  // namespace taskworker
