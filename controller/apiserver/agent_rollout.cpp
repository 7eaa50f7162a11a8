#include "controller/apiserver/agent_rollout.hpp"

#include <spdlog/spdlog.h>

#include "api/json.hpp"
#include "kube/watcher.hpp"

namespace taskworker {
namespace {

constexpr char kAgentName[] = "taskworker-agent";

api::Json daemon_set_in(const api::Json& config_map) {
  auto daemon_set = api::Json::parse(api::as_text(api::member(config_map, "data", "DaemonSet")));
  daemon_set["metadata"]["ownerReferences"].push_back({{"apiVersion", "v1"},
                                                       {"kind", "ConfigMap"},
                                                       {"name", kAgentName},
                                                       {"uid", api::ref_of(config_map).uid.str()}});
  return daemon_set;
}

}  // namespace

AgentRollout::AgentRollout(kube::Client& client, std::string ns)
    : client_(client), ns_(std::move(ns)) {
  const auto changed = [this](api::Json daemon_set) {
    daemon_set_ = std::move(daemon_set);
    backoff_.reset();
    apply();
  };
  const auto listed = [this, changed](std::vector<api::Json> found, Version) {
    step_ = {};
    if (!found.empty()) changed(std::move(found.front()));
  };
  watch_ = kube::subscribe<api::Json>(
      client,
      {.path = {"v1", "configmaps", ns_},
       .field_selector = std::string("metadata.name=") + kAgentName},
      daemon_set_in, {listed, changed, [this](const api::Json&) { step_ = {}; }});
}

void AgentRollout::apply() {
  step_ = client_.send(
      {"PATCH",
       {"apps/v1", "daemonsets", ns_, kAgentName},
       {{"fieldManager", "taskworker-controller"}, {"force", "true"}},
       kube::serialize(daemon_set_),
       "application/apply-patch+yaml"},
      [this](const kube::Result<api::Json>& made) { made.ok() ? try_pod() : fail(made.error()); });
}

// Most policies let a DaemonSet pass, and refuse only its pods.
void AgentRollout::try_pod() {
  api::Json pod = api::member(daemon_set_, "spec", "template");
  pod["metadata"]["name"] = kAgentName;
  const auto answered = [this](const kube::Result<api::Json>& made) {
    if (!made.ok()) return fail(made.error());
    refusal_.clear();
    spdlog::info("the node agent's DaemonSet is applied, and its pods are admitted");
  };
  step_ = client_.create({"v1", "pods", ns_}, pod, answered, {{"dryRun", "All"}});
}

void AgentRollout::fail(const kube::Error& error) {
  if (std::exchange(refusal_, error.message) != error.message) {
    spdlog::warn("the node agent is off, or not up to date, and tasks run all the same: {}",
                 refusal_);
  }
  step_ = client_.loop().after(backoff_.next(client_.loop()), [this] { apply(); });
}

}  // namespace taskworker
