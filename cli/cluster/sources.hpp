// Where each kind of object lives. An empty `ns` means every namespace.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "cli/cluster/watch.hpp"
#include "cli/views/survey.hpp"
#include "core/model/attestation.hpp"
#include "core/model/node_inventory.hpp"
#include "core/model/pod.hpp"
#include "core/model/task.hpp"

namespace taskworker::cli {

kube::Path task_path(const std::string& ns, const std::string& name = "");

// The controller's --site is not known here, so what a task needs must be read from its status.
Task read_task(const Json& object);

std::runtime_error no_such_task(const std::string& ns, const std::string& name);

// In the session's namespace. `get_task` throws `no_such_task`.
std::optional<Task> find_task(Session& session, const std::string& name);
Task get_task(Session& session, const std::string& name);

// Conditional on the UID, so that it cannot stop a later task of the same name.
Json cancel_patch(const Ref& task);

Source<Task> all_tasks(const std::string& ns);

// Those that are not final, or that still have our finalizer.
Source<Task> unsettled_tasks(const std::string& ns);

// Those, and the ones that ended so lately that they still count towards their namespace's use.
Source<Task> recent_tasks(const std::string& ns, Time now);

// The pods with our finalizer. A selector is cheaper, but misses a pod that lost our label.
enum class PodSearch { ByLabel, Everywhere };
Source<Pod> guarded_pods(const std::string& ns, PodSearch search);

Source<Tombstone> all_tombstones(const std::string& ns);
Source<Attestation> all_attestations();
Source<NodeInventory> all_inventories();
Source<GpuShare> all_shares();

// It leaves out what the user may not list, and is empty if that goes for the tasks.
std::optional<Survey> survey_if_allowed(Session& session, const std::string& ns);

}  // namespace taskworker::cli
