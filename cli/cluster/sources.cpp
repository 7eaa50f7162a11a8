#include "cli/cluster/sources.hpp"

#include "api/fence.hpp"
#include "api/inventory.hpp"
#include "api/names.hpp"
#include "api/pod.hpp"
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

}  // namespace

kube::Path task_path(const std::string& ns, const std::string& name) {
  return {api::kApiVersion, "taskworkers", ns, name};
}

Task read_task(const Json& object) { return api::decode_task(object, {}); }

Source<Task> all_tasks(const std::string& ns) { return {{task_path(ns)}, read_task}; }

Source<Task> unsettled_tasks(const std::string& ns) {
  const auto open = [](const Task& task) { return !is_final(task.status.phase) || task.guarded; };
  return {{task_path(ns)}, keeping(read_task, open)};
}

Source<Pod> guarded_pods(const std::string& ns, PodSearch search) {
  return {{{"v1", "pods", ns}, search == PodSearch::ByLabel ? api::kTaskUidLabel : ""},
          keeping(api::decode_pod, [](const Pod& pod) { return pod.guarded; })};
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

}  // namespace taskworker::cli
