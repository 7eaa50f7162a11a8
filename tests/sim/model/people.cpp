#include "tests/sim/model/people.hpp"

#include <algorithm>

#include "tests/sim/model/constraint.hpp"

namespace taskworker::sim {
namespace {

TaskSpec spec_of(const Submission& submission) {
  const bool coordinator = submission.role == Role::Coordinator;
  const Demand demand = coordinator ? Demand{.milli_cpus = 250, .memory_bytes = kGiB / 2}
                                    : Demand{.gpus = submission.gpus, .milli_cpus = 1000};
  TaskSpec spec{
      .hash = "hash",
      .owner = coordinator ? "" : submission.owner,
      .lasting = submission.role != Role::Task,
      .retries = submission.retries,
      .timeouts = submission.timeouts,
      .needs = {.demand = demand, .load = {demand.gpus, demand.milli_cpus, demand.memory_bytes, 1}},
      .volume_claims = submission.volume_claims,
      .reserving = submission.reservation,
      .container = "worker"};
  spec.preemptible = submission.preemptible;
  spec.keep_pod = submission.keep_pod;
  spec.needs.nodes = submission.nodes;
  spec.needs.topology_key = submission.topology_key;
  if (!submission.property.empty()) spec.needs.constraints = constraint_on(submission.property);
  return spec;
}

}  // namespace

Ref submit(Stage& stage, const Submission& submission) {
  Ref ref{submission.ns, submission.name, stage.api.new_uid("t")};
  const int birth = static_cast<int>(stage.truth.tasks.size());
  stage.truth.tasks[ref.uid] = {.program = submission.program,
                                .property = submission.property,
                                .needs_flag = submission.needs_flag,
                                .birth = birth,
                                .first_priority = submission.priority};
  stage.api.tasks.put(ref.path(), {.ref = ref,
                                   .created_at = stage.clock.time(),
                                   .spec = std::make_shared<TaskSpec>(spec_of(submission)),
                                   .priority = submission.priority,
                                   .ttl = submission.ttl});
  return ref;
}

void cancel(Stage& stage, const Ref& task) {
  stage.api.edit_task(task, kAnyVersion, [](Task& it) { return !std::exchange(it.cancel, true); });
}

bool set_template(Stage& stage, const Ref& task, int cpus, int memory_gib) {
  const auto edit = [&](Task& stored) {
    TaskSpec spec = *stored.spec;
    spec.reserving.reset();
    spec.needs.load.milli_cpus = std::int64_t{cpus} * 1000;
    spec.needs.load.memory_bytes = std::max(spec.needs.demand.memory_bytes, memory_gib * kGiB);
    stored.spec = std::make_shared<TaskSpec>(std::move(spec));
    return true;
  };
  return stage.api.edit_task(task, kAnyVersion, edit).ok();
}

void set_share(Stage& stage, const GpuShare& share) { stage.api.shares.put(share.ns, share); }

void set_override(Stage& stage, const std::string& node, const Override& spec) {
  const NodeInventory* stored = stage.api.inventories.find(node);
  if (spec == (stored ? stored->spec : Override{})) return;
  if (stored) {
    stage.api.inventories.put(
        node, {.name = node, .uid = stored->uid, .spec = spec, .status = stored->status});
  } else {
    stage.api.create_inventory(node, spec);
  }
}

std::string claim_device(Stage& stage, const std::string& node, const std::string& device) {
  const Uid uid = stage.api.new_uid("claim");
  stage.api.allocations.put(uid.str(), {uid, {{node, device}}});
  return uid.str();
}

void strip_task_finalizer(Stage& stage, const Ref& task) {
  stage.api.edit_task(task, kAnyVersion,
                      [](Task& it) { return std::exchange(it.has_finalizer, false); });
}

void strip_pod_finalizer(Stage& stage, const Ref& pod) {
  stage.api.edit_pod(pod, [](Pod& it) { return std::exchange(it.has_finalizer, false); });
}

void strip_label(Stage& stage, const Ref& pod) {
  stage.api.edit_pod(pod, [](Pod& it) { return std::exchange(it.labelled, false); });
}

void bypass_gate(Stage& stage, const Ref& pod) {
  stage.api.edit_pod(pod, [](Pod& it) { return std::exchange(it.gated, false); });
}

void erase_task(Stage& stage, const Ref& task) {
  strip_task_finalizer(stage, task);
  stage.api.delete_task(task, kAnyVersion);
}

void erase_pod(Stage& stage, const Ref& pod) {
  strip_pod_finalizer(stage, pod);
  stage.api.delete_pod(pod, DeleteMode::Force);
}

void set_cordon(Stage& stage, const std::string& node, bool cordoned) {
  stage.api.edit_node(node,
                      [&](Node& it) { return std::exchange(it.cordoned, cordoned) != cordoned; });
}

void set_taint(Stage& stage, const std::string& node, const std::string& key, bool present) {
  stage.api.edit_node(node, [&](Node& it) {
    const Taint taint{key, "", "NoSchedule"};
    const bool was_present = std::erase(it.taints, taint) > 0;
    if (present) it.taints.push_back(taint);
    return present != was_present;
  });
}

std::string attest(Stage& stage, const Uid& pod, const std::string& reason) {
  std::string name = stage.api.new_uid("by-hand-").str();
  stage.api.create_attestation({.name = name, .attempt = pod, .reason = reason});
  return name;
}

}  // namespace taskworker::sim
