#include "tests/sim/model/model_cluster.hpp"

#include "core/model/index.hpp"

namespace taskworker::sim {

Task ModelCluster::as_decoded(Task task) const {
  if (!misconfigured_ || !stage_.truth.tasks.at(task.ref.uid).needs_flag) return task;
  TaskSpec spec = *task.spec;
  spec.missing = "restore the flag";
  task.spec = std::make_shared<TaskSpec>(std::move(spec));
  return task;
}

Reply<Task> ModelCluster::decoding(Reply<Task> reply) const {
  return [this, reply = std::move(reply)](Result<Task> result) {
    reply(result.ok() ? as_decoded(std::move(result.value())) : result);
  };
}

Sources ModelCluster::sources() {
  const auto from = [this](Topic topic, auto& table) {
    return [this, topic, &table](const auto& feed) { return link_.watch(topic, table, feed); };
  };
  const auto tasks = [this](Feed<Task> feed) {
    feed.changed = [this, changed = feed.changed](Task task) {
      changed(as_decoded(std::move(task)));
    };
    feed.listed = [this, listed = feed.listed](std::vector<Task> all, Version version) {
      for (Task& task : all) task = as_decoded(std::move(task));
      listed(std::move(all), version);
    };
    return link_.watch(Topic::Tasks, api_.tasks, feed);
  };
  const auto tombstones = [this](Feed<Tombstone> feed) {
    feed.listed = [this, listed = feed.listed](std::vector<Tombstone> all, Version version) {
      for (const Tombstone& tombstone : all) known_tombstones_.insert(tombstone.pod.uid);
      listed(std::move(all), version);
    };
    return link_.watch(Topic::Tombstones, api_.tombstones, feed);
  };
  return {.nodes = from(Topic::Nodes, api_.nodes),
          .neighbours = from(Topic::Neighbours, api_.neighbours),
          .volume_claims = from(Topic::Storage, api_.claims),
          .volumes = from(Topic::Storage, api_.volumes),
          .quotas = from(Topic::Storage, api_.quotas),
          .inventories = from(Topic::Inventories, api_.inventories),
          .shares = from(Topic::Inventories, api_.shares),
          .reports = from(Topic::Reports, api_.reports),
          .device_slices = from(Topic::Devices, api_.slices),
          .device_claims = from(Topic::Devices, api_.allocations),
          .claim_templates = from(Topic::Devices, api_.claim_templates),
          .device_classes = from(Topic::Devices, api_.device_classes),
          .tasks = tasks,
          .pods = from(Topic::Pods, api_.pods),
          .tombstones = tombstones,
          .attestations = from(Topic::Attestations, api_.attestations),
          .placeholders = from(Topic::Neighbours, api_.placeholders)};
}

Handle ModelCluster::read_node(const std::string& name, Reply<Node> reply) {
  const auto serve = [this, name] { return found(api_.nodes.find(name)); };
  return link_.call<Node>("read node", name, serve, std::move(reply));
}

Handle ModelCluster::read_pod(const Ref& pod, Reply<Pod> reply) {
  const auto serve = [this, pod] { return found(api_.find_pod(pod)); };
  return link_.call<Pod>("read pod", pod.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::read_task(const Ref& task, Reply<Task> reply) {
  const auto serve = [this, task] { return found(api_.find_task(task)); };
  return link_.call<Task>("read task", task.uid.str(), serve, std::move(reply));
}

// No kubelet here pulls an image.
Handle ModelCluster::read_last_event(const Ref& pod, Reply<PodEvent> reply) {
  return link_.call<PodEvent>(
      "read events", pod.uid.str(), [] { return PodEvent(); }, std::move(reply));
}

Handle ModelCluster::find_pod(const Ref& task, int attempt, int member, Reply<Pod> reply) {
  const auto serve = [this, path = name_of_pod(task, attempt, member).path()] {
    return found(api_.pods.find(path));
  };
  return link_.call<Pod>("find pod", task.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::add_finalizer(const Task& task, Reply<Task> reply) {
  const auto serve = [this, ref = task.ref, version = task.version, sequence = task.sequence] {
    return api_.edit_task(ref, version, [&](Task& stored) {
      stored.sequence = sequence != 0 ? sequence : version;
      return stored.has_finalizer = stored.sequence_stored = true;
    });
  };
  return link_.call<Task>("guard task", task.ref.uid.str(), serve, decoding(std::move(reply)));
}

Handle ModelCluster::remove_finalizer(const Task& task, Reply<Done> reply) {
  const auto serve = [this, ref = task.ref, version = task.version] {
    return without_value(api_.edit_task(ref, version, [&](Task& stored) {
      referee_.task_ended(ref.uid);
      return std::exchange(stored.has_finalizer, false);
    }));
  };
  return link_.call<Done>("release task", task.ref.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::write_status(const Task& task, const TaskStatus& status, Reply<Task> reply) {
  auto serve = [this, ref = task.ref, version = task.version, status] {
    return api_.edit_task(
        ref, version, [&](Task& stored) { return std::exchange(stored.status, status) != status; });
  };
  return link_.call<Task>("write status", task.ref.uid.str(), std::move(serve),
                          decoding(std::move(reply)));
}

Handle ModelCluster::delete_task(const Task& task, Reply<Done> reply) {
  const auto serve = [this, ref = task.ref, version = task.version] {
    return without_value(api_.delete_task(ref, version));
  };
  return link_.call<Done>("delete task", task.ref.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::post_pod(std::string_view verb, const Task& task,
                              std::function<Result<Creation>()> serve, Reply<Creation> reply) {
  const ApiServer::Webhook* webhook = lookup(api_.webhooks, task.ref.ns);
  if (webhook && *webhook == ApiServer::Webhook::Hangs) {
    link_.doom(verb, Fate::timed_out(30s, std::nullopt));
  }
  const auto answer = [reply = std::move(reply)](const Result<Creation>& result) {
    reply(result.ok() ? result.value() : Refusal{RefusalKind::Unanswered, result.error().message});
  };
  return link_.call<Creation>(verb, task.ref.uid.str(), std::move(serve), answer);
}

Handle ModelCluster::create_pod(const Task& task, const Assignment& assignment,
                                const PodOptions& options, Reply<Creation> reply) {
  if (task.spec->missing) referee_.fail(Promise::Placement, "a task started without its flags");
  const auto serve = [this, assignment, options, known = known_tombstones_] {
    Truth& truth = stage_.truth;
    Creation made =
        api_.create_pod(assignment, options, truth.tasks.at(assignment.task.uid).program);
    if (const Pod* pod = std::get_if<Pod>(&made))
      truth.pods.at(pod->ref.uid).known_tombstones = known;
    return made;
  };
  const auto answer = [this, ref = task.ref, reply = std::move(reply)](Result<Creation> result) {
    const Task* now = api_.find_task(ref);
    const bool wanted = now && !now->cancel && !now->deleting && !now->spec->timeouts.queue;
    if (const Pod* pod = std::get_if<Pod>(&result.value())) {
      if (wanted && holds_lease()) stage_.truth.pods.at(pod->ref.uid).abandoned = false;
    } else if (std::get<Refusal>(result.value()).kind == RefusalKind::OverQuota) {
      stage_.journal.count("request: over quota");
    }
    reply(std::move(result));
  };
  return post_pod("create pod", task, serve, answer);
}

Handle ModelCluster::check_template(const Task& task, Reply<Creation> reply) {
  return post_pod("check template", task, [] { return Creation(); }, std::move(reply));
}

Handle ModelCluster::edit_pod(std::string_view verb, const Pod& pod, ApiServer::Edit<Pod> edit,
                              Reply<Pod> reply) {
  auto serve = [this, ref = pod.ref, edit = std::move(edit)] { return api_.edit_pod(ref, edit); };
  return link_.call<Pod>(verb, pod.ref.uid.str(), std::move(serve), std::move(reply));
}

Handle ModelCluster::patch_pod(const Pod& pod, const PodPatch& patch, Reply<Pod> reply) {
  return std::visit([&](const auto& each) { return apply(pod, each, std::move(reply)); }, patch);
}

Handle ModelCluster::apply(const Pod& pod, const patch::LiftGate& patch, Reply<Pod> reply) {
  const auto lift = [this, rendezvous = patch.rendezvous, known = known_tombstones_](Pod& stored) {
    if (stored.gated) stage_.truth.pods.at(stored.ref.uid).known_tombstones = known;
    referee_.gate_lifted(stored, rendezvous);
    return std::exchange(stored.gated, false);
  };
  return edit_pod("lift gate", pod, lift, std::move(reply));
}

Handle ModelCluster::apply(const Pod& pod, const patch::Halt& /*patch*/, Reply<Pod> reply) {
  const auto halt = [](Pod& stored) {
    return std::exchange(stored.active_deadline, kHaltingDeadline) != kHaltingDeadline;
  };
  return edit_pod("halt pod", pod, halt, std::move(reply));
}

Handle ModelCluster::delete_pod(const Pod& pod, DeleteMode mode, Reply<Pod> reply) {
  const auto serve = [this, ref = pod.ref, mode, version = pod.version] {
    return api_.delete_pod(ref, mode, version);
  };
  return link_.call<Pod>("delete pod", pod.ref.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::apply(const Pod& pod, const patch::AddFinalizer& /*patch*/, Reply<Pod> reply) {
  const auto guard = [with_finalizer = !pod.deletion](Pod& stored) {
    const bool changes = !stored.labelled || (with_finalizer && !stored.has_finalizer);
    stored.labelled = true;
    stored.has_finalizer = stored.has_finalizer || with_finalizer;
    return changes;
  };
  return edit_pod("guard pod", pod, guard, std::move(reply));
}

Handle ModelCluster::apply(const Pod& pod, const patch::RecordAssignment& patch, Reply<Pod> reply) {
  const auto annotate = [assignment = patch.assignment](Pod& stored) {
    return std::exchange(stored.assignment, assignment) != assignment;
  };
  return edit_pod("annotate pod", pod, annotate, std::move(reply));
}

Handle ModelCluster::apply(const Pod& pod, const patch::Release& /*patch*/, Reply<Pod> reply) {
  const auto release = [this](Pod& stored) {
    referee_.pod_released(stored.ref.uid, "its finalizer was taken off");
    const bool changes = stored.has_finalizer || !stored.released;
    stored.has_finalizer = false;
    stored.released = true;
    return changes;
  };
  return edit_pod("release pod", pod, release, std::move(reply));
}

Handle ModelCluster::create_placeholder(const Task& task, const PlaceholderOptions& options,
                                        Reply<Ref> reply) {
  const auto serve = [this, task, options] {
    stage_.journal.count(options.question ? "placeholder: asks" : "placeholder: shows demand");
    return api_.create_placeholder(task, options);
  };
  return link_.call<Ref>("create placeholder", task.ref.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::delete_placeholder(const Ref& pod, Reply<Done> reply) {
  const auto serve = [this, uid = pod.uid]() -> Result<Done> {
    if (!api_.placeholders.find(uid.str())) return not_found();
    api_.placeholders.erase(uid.str());
    return Done{};
  };
  return link_.call<Done>("delete placeholder", pod.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::discard_state(const VolumeClaim& claim, const DiscardedState& state,
                                   Reply<Done> reply) {
  const auto serve = [this, claim, state]() -> Result<Done> {
    VolumeClaim changed = claim;
    changed.discarded.push_back(state);
    return without_value(api_.write_volume_claim(changed));
  };
  return link_.call<Done>("discard state", state.task.str(), serve, std::move(reply));
}

Handle ModelCluster::create_device_claim(const Ref& pod, const Assignment& assignment,
                                         Reply<Done> reply) {
  const auto serve = [this, pod, devices = assignment.grant.devices] {
    PodFacts& facts = stage_.truth.pods.at(pod.uid);
    facts.claimed = true;
    const bool late = !facts.released_by.empty();
    if (late) stage_.journal.count("request: claim lands after settlement");
    return api_.create_claim({pod, devices, late});
  };
  return link_.call<Done>("create claim", pod.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::delete_device_claim(const Ref& pod, Reply<Done> reply) {
  const auto serve = [this, pod] { return api_.delete_claim(pod); };
  return link_.call<Done>("delete claim", pod.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::create_inventory(const std::string& node, Reply<Done> reply) {
  const auto serve = [this, node] { return api_.create_inventory(node, {}); };
  return link_.call<Done>("create inventory", node, serve, std::move(reply));
}

Handle ModelCluster::write_status(const NodeInventory& inventory, const InventoryStatus& status,
                                  Reply<Done> reply) {
  auto serve = [this, inventory, status] { return api_.write_status(inventory, status); };
  return link_.call<Done>("write inventory", inventory.name, std::move(serve), std::move(reply));
}

Handle ModelCluster::delete_inventory(const NodeInventory& inventory, Reply<Done> reply) {
  const auto serve = [this, inventory] { return api_.delete_inventory(inventory); };
  return link_.call<Done>("delete inventory", inventory.name, serve, std::move(reply));
}

Handle ModelCluster::write_tombstone(const Tombstone& tombstone, Reply<Tombstone> reply) {
  known_tombstones_.insert(tombstone.pod.uid);
  const auto serve = [this, tombstone] { return api_.write_tombstone(tombstone); };
  return link_.call<Tombstone>("write tombstone", tombstone.pod.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::delete_tombstone(const Tombstone& tombstone, Reply<Done> reply) {
  const auto serve = [this, pod = tombstone.pod.uid]() -> Result<Done> {
    if (!api_.tombstones.find(pod.str())) return not_found();
    referee_.pod_released(pod, "its tombstone was deleted");
    api_.tombstones.erase(pod.str());
    return Done{};
  };
  return link_.call<Done>("delete tombstone", tombstone.pod.uid.str(), serve, std::move(reply));
}

Handle ModelCluster::create_attestation(const Attestation& attestation, Reply<Attestation> reply) {
  const auto serve = [this, attestation] {
    stage_.journal.count("attestation: by policy");
    return api_.create_attestation(attestation);
  };
  return link_.call<Attestation>("attest", attestation.attempt.str(), serve, std::move(reply));
}

Handle ModelCluster::write_status(const Attestation& attestation, const Attestation::Status& status,
                                  Reply<Attestation> reply) {
  const auto serve = [this, attestation, status] { return api_.write_status(attestation, status); };
  return link_.call<Attestation>("review", attestation.name, serve, std::move(reply));
}

void ModelCluster::record(const Event& event) {
  stage_.journal.note(identity_, "event on {}: {}", event.ref.name, event.what.reason);
}

Handle ModelCluster::watch(Feed<kube::Lease> feed) {
  return link_.watch(Topic::Lease, api_.leases, feed);
}

Handle ModelCluster::read(Reply<kube::Lease> reply) {
  const auto serve = [this] { return found(api_.leases.find(kLeaseName)); };
  return link_.call<kube::Lease>("read lease", "", serve, std::move(reply));
}

Handle ModelCluster::write(const kube::Lease& lease, Reply<kube::Lease> reply) {
  const auto serve = [this, lease] { return api_.write_lease(lease); };
  return link_.call<kube::Lease>("write lease", "", serve, std::move(reply));
}

bool ModelCluster::holds_lease() const {
  const kube::Lease* lease = api_.leases.find(kLeaseName);
  return lease && lease->holder == identity_;
}

}  // namespace taskworker::sim
