#include "tests/sim/people.hpp"

namespace taskworker::sim {

Ref submit(Stage& stage, const Submission& submission) {
  const Work work{.hash = "hash",
                  .owner = submission.owner,
                  .retries = submission.retries,
                  .timeouts = submission.timeouts,
                  .needs = {.demand = {.gpus = submission.gpus, .milli_cpus = 1000},
                            .load = {.gpus = submission.gpus, .milli_cpus = 1000, .pods = 1}},
                  .volume_claims = submission.volume_claims};
  Ref ref{submission.ns, submission.name, stage.api.new_uid("t")};
  const int birth = static_cast<int>(stage.truth.tasks.size());
  stage.truth.tasks[ref.uid] = {.program = submission.program, .birth = birth};
  stage.api.tasks.put(ref.path(), {.ref = ref,
                                   .created_at = stage.clock.time(),
                                   .work = std::make_shared<Work>(work),
                                   .priority = submission.priority,
                                   .ttl = submission.ttl});
  return ref;
}

void cancel(Stage& stage, const Ref& task) {
  stage.api.edit_task(task, kAnyVersion, [](Task& it) { return !std::exchange(it.cancel, true); });
}

void strip_task_finalizer(Stage& stage, const Ref& task) {
  stage.api.edit_task(task, kAnyVersion, [](Task& it) { return std::exchange(it.guarded, false); });
}

void strip_pod_finalizer(Stage& stage, const Ref& pod) {
  stage.api.edit_pod(pod, [](Pod& it) { return std::exchange(it.guarded, false); });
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
