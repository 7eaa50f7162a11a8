#include "cli/cluster/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/fence.hpp"
#include "api/inventory.hpp"
#include "api/names.hpp"
#include "api/pod.hpp"
#include "api/share.hpp"
#include "api/task.hpp"

namespace taskworker::cli {
namespace {

template <class T, class Wanted>
auto keeping(T (*decode)(const Json&), Wanted wanted) {
  return [=](const Json& object) {
    T record = decode(object);
    return wanted(record) ? std::optional(std::move(record)) : std::nullopt;
  };
}

bool needs_controller(const Task& task) {
  return !is_final(task.status.phase) || task.has_finalizer;
}

}  // namespace

kube::Path task_path(const std::string& ns, const std::string& name) {
  return {api::kApiVersion, "taskworkers", ns, name};
}

Task read_task(const Json& object) { return api::decode_task(object, {}); }

std::runtime_error no_such_task(const std::string& ns, const std::string& name) {
  return std::runtime_error(
      fmt::format("there is no TaskWorker {} in namespace {}; check the name and -n", name, ns));
}

std::optional<Task> find_task(Session& session, const std::string& name) {
  const std::optional<Json> object = session.find(task_path(session.ns(), name));
  return object ? std::optional(read_task(*object)) : std::nullopt;
}

Task get_task(Session& session, const std::string& name) {
  if (auto task = find_task(session, name)) return *std::move(task);
  throw no_such_task(session.ns(), name);
}

Json cancel_patch(const Ref& task) {
  return {{"metadata", api::conditional_metadata(task.uid)}, {"spec", {{"cancel", true}}}};
}

Source<Task> all_tasks(const std::string& ns) { return {{task_path(ns)}, read_task}; }

Source<Task> unsettled_tasks(const std::string& ns) {
  return {{task_path(ns)}, keeping(read_task, needs_controller)};
}

Source<Task> recent_tasks(const std::string& ns, Time now) {
  const Time horizon = now - 10 * RecentUse::kHalfLife;  // Older use has faded to a thousandth.
  const auto counts = [horizon](const Task& task) {
    return needs_controller(task) || task.status.finished_at > horizon;
  };
  return {{task_path(ns)}, keeping(read_task, counts)};
}

Source<Pod> guarded_pods(const std::string& ns, PodSearch search) {
  return {{{"v1", "pods", ns}, search == PodSearch::ByLabel ? api::kTaskUidLabel : ""},
          keeping(
              +[](const Json& pod) { return api::decode_pod(pod); },
              [](const Pod& pod) { return pod.has_finalizer; })};
}

Source<Tombstone> all_tombstones(const std::string& ns) {
  const auto inside = [ns](const Tombstone& each) { return ns.empty() || each.pod.ns == ns; };
  return {{{api::kApiVersion, "tombstones"}}, keeping(api::decode_tombstone, inside)};
}

Source<Attestation> all_attestations() {
  return {{{api::kApiVersion, "attestations"}}, api::decode_attestation};
}

Source<NodeInventory> all_inventories() {
  return {{{api::kApiVersion, "nodeinventories"}}, api::decode_inventory};
}

Source<GpuShare> all_shares() { return {{{api::kApiVersion, "gpushares"}}, api::decode_share}; }

std::optional<Survey> survey_if_allowed(Session& session, const std::string& ns) {
  // Tasks come last, so that a pod that a task records is never taken for an orphan.
  auto pods = list_if_allowed(session, guarded_pods(ns, PodSearch::ByLabel));
  auto tombstones = list_if_allowed(session, all_tombstones(ns));
  auto tasks = list_if_allowed(session, recent_tasks(ns, session.now()));
  if (!tasks) return std::nullopt;
  const auto shares = list_if_allowed(session, all_shares());
  return Survey{.tasks = *std::move(tasks),
                .pods = std::move(pods).value_or(std::vector<Pod>()),
                .tombstones = std::move(tombstones).value_or(std::vector<Tombstone>()),
                .shares = shares.value_or(std::vector<GpuShare>()),
                .shares_hidden = !shares,
                .ns = ns,
                .at = session.now()};
}

}  // namespace taskworker::cli
