#include "tests/sim/model/api_server.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace taskworker::sim {
namespace {

kube::Error conflict() { return {409, "Conflict", "the object has been modified"}; }
kube::Error already_exists() { return {409, "AlreadyExists", "already exists"}; }

template <class T>
const T* find_by_ref(const Table<T>& table, const Ref& ref) {
  const T* object = table.find(ref.path());
  return object && object->ref.uid == ref.uid ? object : nullptr;
}

template <class T>
Result<T> create_or_replace(Table<T>& table, const std::string& key, const T& object) {
  const T* stored = table.find(key);
  if (object.version == 0 && stored) return already_exists();
  if (object.version != 0 && !stored) return not_found();
  if (stored && stored->version != object.version) return conflict();
  return table.put(key, object);
}

bool removable(const Task& task) {
  return task.deleting && !task.has_finalizer && task.other_finalizers.empty();
}

bool removable(const Pod& pod) {
  return pod.deletion && pod.deletion->grace == 0s && !pod.has_finalizer;
}

}  // namespace

Ref name_of_pod(const Ref& task, int attempt, int member) {
  return {task.ns, fmt::format("{}-{}-{}-{}", task.name, task.uid.str(), attempt, member)};
}

Resources requests_of(const Pod& pod) {
  Resources load = pod.assignment->grant.load;
  if (pod.assignment->grant.binding != Binding::DevicePlugin) load.gpus = 0;
  return load;
}

ApiServer::ApiServer(const Clock& clock) : clock_(clock) {
  // Without our label, a worker's pod matches the selector for other people's pods.
  pods.listen([this](const auto& change) {
    const Pod& pod = change.after ? *change.after : *change.before;
    if (change.after && !pod.labelled && !pod.node.empty() && !pod.terminal) {
      neighbours.put(pod.ref.uid.str(), {pod.ref.uid, pod.node, requests_of(pod)});
    } else {
      neighbours.erase(pod.ref.uid.str());
    }
  });
}

// The scrambled digits come first, so that the order of UIDs is not the order of creation.
Uid ApiServer::new_uid(std::string_view kind) {
  ++uids_;
  return Uid(fmt::format("{}{:02}.{}", kind, uids_ * 61 % 97, uids_));
}

const Task* ApiServer::find_task(const Ref& ref) const { return find_by_ref(tasks, ref); }
const Pod* ApiServer::find_pod(const Ref& ref) const { return find_by_ref(pods, ref); }

const DeviceSlice* ApiServer::slice_of(const std::string& node) const {
  for (const DeviceSlice* slice : slices.all()) {
    if (slice->node == node) return slice;
  }
  return nullptr;
}

// An update that takes off the last finalizer is never stored: watchers see the state before it.
Result<Task> ApiServer::edit_task(const Ref& ref, Version version, const Edit<Task>& edit) {
  const Task* stored = find_task(ref);
  if (!stored) return not_found();
  if (version != kAnyVersion && version != stored->version) return conflict();
  Task task = *stored;
  if (!edit(task)) return *stored;
  if (stored->deleting && task.has_finalizer && !stored->has_finalizer) {
    return kube::Error{422, "Invalid", "no new finalizers can be added"};
  }
  if (stored->spec->reserving && !task.spec->reserving && is_final(stored->status.phase)) {
    return kube::Error{422, "Invalid", "the reservation has ended"};
  }
  if (!removable(task)) return tasks.put(ref.path(), std::move(task));
  tasks.erase(ref.path());
  return task;
}

Result<Task> ApiServer::delete_task(const Ref& ref, Version version, const char* cascade) {
  return edit_task(ref, version, [&](Task& task) {
    if (std::exchange(task.deleting, true)) return false;
    if (cascade) task.other_finalizers.emplace_back(cascade);
    return true;
  });
}

Creation ApiServer::create_pod(const Assignment& assignment, const PodOptions& options,
                               const Program& program) {
  const Ref& task = assignment.task;
  if (webhooks.contains(task.ns)) return Refusal{RefusalKind::Denied, "a webhook says no"};
  const auto counts = [&](const Pod* pod) {
    return quota_counts_finished_pods ? pod->ref.ns == task.ns : !pod->terminal;
  };
  if (pod_quota &&
      std::ranges::count_if(pods.all(), counts) + std::ssize(placeholders.all()) >= *pod_quota) {
    return Refusal{quota_counts_finished_pods ? RefusalKind::TooManyPods : RefusalKind::OverQuota,
                   "exceeded quota: pods"};
  }
  Ref ref = name_of_pod(task, assignment.attempt, assignment.member);
  if (pods.find(ref.path())) return Refusal{RefusalKind::NameTaken, "already exists"};
  ref.uid = new_uid("p");
  return pods.put(ref.path(), {.ref = ref,
                               .assignment = assignment,
                               .avoided_nodes = options.fenced_nodes,
                               .has_init_containers = program.has_init_container,
                               .grace = std::min(program.grace, options.max_grace.value()),
                               .active_deadline = program.deadline});
}

Result<Ref> ApiServer::create_placeholder(const Task& task, const PlaceholderOptions& options) {
  if (webhooks.contains(task.ref.ns)) return kube::Error{403, "Forbidden", "a webhook says no"};
  const Uid uid = new_uid("h");
  Resources load = task.spec->needs.load;
  if (!options.only.empty()) load.gpus = 0;
  asked_by_placeholder[uid] = {load, options};
  return placeholders.put(uid.str(), {{task.ref.ns, uid.str(), uid}, task.ref.uid}).ref;
}

Result<Pod> ApiServer::edit_pod(const Ref& ref, const Edit<Pod>& edit) {
  const Pod* stored = find_pod(ref);
  if (!stored) return not_found();
  Pod pod = *stored;
  if (!edit(pod)) return *stored;
  if (stored->deletion && pod.has_finalizer && !stored->has_finalizer) {
    return kube::Error{422, "Invalid", "no new finalizers can be added"};
  }
  if (!removable(pod)) return pods.put(ref.path(), std::move(pod));
  pods.erase(ref.path());
  return pod;
}

Result<Pod> ApiServer::delete_pod(const Ref& ref, DeleteMode mode, Version version) {
  const Pod* stored = find_pod(ref);
  if (!stored) return not_found();
  if (mode == DeleteMode::IfUnchanged && version != stored->version) return conflict();
  Pod pod = *stored;
  if (!pod.deletion) {
    const bool at_once = mode == DeleteMode::Force || pod.node.empty() || pod.terminal;
    const Seconds grace = at_once ? 0s : pod.grace;
    pod.deletion = {clock_.time() + grace, grace};
  } else if (mode == DeleteMode::Force && pod.deletion->grace > 0s) {
    // The time of the first request is lost.
    pod.deletion = {clock_.time(), 0s, /*restamped=*/true};
  } else {
    return pod;
  }
  const Pod& written = pods.put(ref.path(), std::move(pod));
  if (removable(written)) pods.erase(ref.path());
  return written;
}

void ApiServer::edit_node(const std::string& name, const Edit<Node>& edit) {
  const Node* stored = nodes.find(name);
  if (!stored) return;
  if (Node node = *stored; edit(node)) nodes.put(name, std::move(node));
}

Result<Done> ApiServer::create_inventory(const std::string& node, const Override& spec) {
  if (inventories.find(node)) return already_exists();
  inventories.put(node, {.name = node, .uid = new_uid("i"), .spec = spec});
  return Done{};
}

Result<Done> ApiServer::write_status(const NodeInventory& seen, const InventoryStatus& status) {
  NodeInventory reported = seen;
  reported.status = status;
  return without_value(create_or_replace(inventories, seen.name, reported));
}

Result<Done> ApiServer::delete_inventory(const NodeInventory& seen) {
  const NodeInventory* stored = inventories.find(seen.name);
  if (!stored) return not_found();
  if (stored->version != seen.version) return conflict();
  inventories.erase(seen.name);
  return Done{};
}

Result<Done> ApiServer::create_claim(const WorkerClaim& claim) {
  if (worker_claims.find(claim.pod.path())) return already_exists();
  worker_claims.put(claim.pod.path(), claim);
  return Done{};
}

Result<Done> ApiServer::delete_claim(const Ref& pod) {
  if (!worker_claims.find(pod.path())) return not_found();
  worker_claims.erase(pod.path());
  return Done{};
}

Result<VolumeClaim> ApiServer::write_volume_claim(const VolumeClaim& claim) {
  return create_or_replace(claims, claim.ns + "/" + claim.name, claim);
}

Result<Tombstone> ApiServer::write_tombstone(const Tombstone& tombstone) {
  return create_or_replace(tombstones, tombstone.pod.uid.str(), tombstone);
}

Result<Attestation> ApiServer::create_attestation(Attestation attestation) {
  attestation.uid = new_uid("a");
  return create_or_replace(attestations, attestation.name, attestation);
}

Result<Attestation> ApiServer::write_status(const Attestation& seen,
                                            const Attestation::Status& status) {
  Attestation reviewed = seen;
  reviewed.status = status;
  return create_or_replace(attestations, seen.name, reviewed);
}

Result<kube::Lease> ApiServer::write_lease(const kube::Lease& lease) {
  return create_or_replace(leases, kLeaseName, lease);
}

}  // namespace taskworker::sim
