#include "controller/apiserver/lease_namespace.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "api/json.hpp"
#include "kube/watcher.hpp"

namespace taskworker {

kube::Handle watch_lease_namespace(kube::Client& client,
                                   std::function<void(const std::string&)> seen) {
  static constexpr char kUsual[] = "kube-system";
  const auto decode = [](const api::Json& role) {
    const std::string& named = api::as_text(
        api::member(role, "metadata", "annotations", "taskworker.dev/lease-namespace"));
    return named.empty() ? kUsual : named;
  };
  auto known = std::make_shared<bool>(false);
  const auto tell = [seen = std::move(seen), known](const std::string& ns) {
    *known = true;
    seen(ns);
  };
  const auto listed = [tell, known](const std::vector<std::string>& named, kube::Version) {
    if (!named.empty()) return tell(named.front());
    if (!*known) tell(kUsual);
  };
  const auto failed = [listed](const kube::Error& error) {
    if (error.forbidden()) return listed({}, 0);
    spdlog::warn("cannot watch clusterroles, trying again: {}", error.message);
  };
  return kube::subscribe<std::string>(client,
                                      {.path = {"rbac.authorization.k8s.io/v1", "clusterroles"},
                                       .field_selector = "metadata.name=taskworker-controller"},
                                      decode, {listed, tell, [](const std::string&) {}}, failed);
}

}  // namespace taskworker
