#include "tests/sim/model/narrator.hpp"

#include "core/model/names.hpp"

namespace taskworker::sim {
namespace {

std::string_view word_if(bool condition, std::string_view word) { return condition ? word : ""; }

std::string summary(const Pod& pod) {
  const Grant& grant = pod.assignment->grant;
  std::string text = fmt::format(
      "pod {} ({}) {}[{}]{}{}{}{}{}{}", pod.ref.uid.str(), pod.ref.name, grant.node,
      grant.gpus.str(), word_if(pod.gated, " gated"), word_if(!pod.node.empty(), " bound"),
      word_if(!pod.has_finalizer, " no-finalizer"), word_if(!pod.labelled, " no-label"),
      word_if(pod.released, " released"), word_if(pod.terminal, " terminal"));
  for (const Device& device : grant.devices) text += " " + device.name;
  if (!grant.agent.empty()) text += " " + grant.agent;
  for (const std::string& node : pod.avoided_nodes) text += " not-on-" + node;
  if (!pod.node.empty() && grant.node.empty()) text += " on-" + pod.node;
  if (pod.deletion) text += fmt::format(" deleting({}s)", pod.deletion->grace.count());
  if (pod.unschedulable) text += " unschedulable";
  if (pod.rejection) text += " " + pod.rejection->reason;
  if (pod.sandbox_ready) text += fmt::format(" sandbox={}", *pod.sandbox_ready);
  for (const Container& container : pod.containers) {
    constexpr auto kStates = spellings("waiting", "running", "terminated");
    text += fmt::format(" {}={}({})", container.name,
                        kStates.at(static_cast<std::size_t>(container.state)), container.reason);
  }
  return text;
}

std::string summary(const Task& task) {
  std::string text =
      fmt::format("task {} ({}) owner={} {}({}){}{}{}", task.ref.uid.str(), task.ref.path(),
                  task.spec->owner, name_of(task.status.phase), task.status.why.reason,
                  word_if(!task.has_finalizer, " no-finalizer"), word_if(task.cancel, " cancel"),
                  word_if(task.deleting, " deleting"));
  if (task.spec->reserving) text += " no-template";
  if (const auto& reservation = task.status.reservation) {
    text += fmt::format(" {} {}[{}]", reservation->expires_at ? "reserves" : "proposes",
                        reservation->grant.node, reservation->grant.gpus.str());
  }
  for (const Attempt& attempt : task.status.attempts) {
    text += fmt::format(" #{}:{}:{}:{}", attempt.number, attempt.pod_uid.str(),
                        attempt.stop ? name_of(attempt.stop->reason) : "-",
                        attempt.evidence ? name_of(attempt.evidence->kind) : "-");
  }
  return text;
}

std::string summary(const Node& node) {
  std::string text =
      fmt::format("node {} {} {}{}{}", node.name, node.machine.system_uuid, node.machine.boot_id,
                  word_if(!node.ready, " not-ready"), word_if(node.cordoned, " cordoned"));
  for (const Taint& taint : node.taints) text += " " + taint.key;
  return text;
}

std::string summary(const NodeInventory& inventory) {
  const Override& spec = inventory.spec;
  std::string text = fmt::format("inventory {} {} spec:{}", inventory.name, inventory.uid.str(),
                                 word_if(spec.problem.has_value(), " unreadable"));
  if (spec.binding) text += fmt::format(" {}", name_of(*spec.binding));
  if (spec.resources) text += fmt::format(" R[{}]", spec.resources->gpus.str());
  for (const std::string& name : spec.gpu_devices) text += " " + name;
  const auto& status = inventory.status;
  if (!status) return text;
  text += fmt::format(" status: rank {} {} {} total[{}] free[{}] held[{}] fenced[{}]", status->rank,
                      name_of(status->binding), status->state.reason, status->total.gpus.str(),
                      status->free.gpus.str(), status->held.gpus.str(), status->fenced.gpus.str());
  for (const Device& device : status->devices)
    text += fmt::format(" {}={}", device.id, device.name);
  return text;
}

std::string summary(const DeviceSlice& slice) {
  std::string text = fmt::format("slice {} of {}", slice.generation, slice.node);
  for (const PublishedGpu& gpu : slice.gpus) text += fmt::format(" {}={}", gpu.name, gpu.uuid);
  return text;
}

std::string summary(const NodeReport& report) {
  std::string text = fmt::format("report {} {}", report.name, name_of(report.state));
  for (const WorkerReport& worker : report.workers) {
    text +=
        fmt::format(" {}:{}{}{}{}", worker.pod.str(), word_if(worker.permitted, "+permitted"),
                    word_if(!worker.refusal.empty(), "+refused"), word_if(worker.proven, "+proven"),
                    word_if(worker.kubelet_silent, "+silent"));
  }
  return text;
}

std::string summary(const WorkerClaim& claim) { return "claim of " + claim.pod.uid.str(); }

std::string summary(const Tombstone& tombstone) {
  return fmt::format("tombstone {} {}", tombstone.pod.uid.str(),
                     tombstone.last_boot ? tombstone.last_boot->boot_id : "");
}

std::string summary(const Attestation& attestation) {
  return fmt::format("attestation {} of {} {}({})", attestation.name, attestation.attempt.str(),
                     name_of(attestation.status.state), attestation.status.why.reason);
}

template <class T>
void narrate_table(Table<T>& table, Journal& journal) {
  table.listen([&journal](const auto& change) {
    journal.note("api", "v{} {}{}", change.version, word_if(!change.after, "REMOVED "),
                 summary(change.after ? *change.after : *change.before));
  });
}

}  // namespace

void narrate(Stage& stage) {
  narrate_table(stage.api.pods, stage.journal);
  narrate_table(stage.api.tasks, stage.journal);
  narrate_table(stage.api.nodes, stage.journal);
  narrate_table(stage.api.inventories, stage.journal);
  narrate_table(stage.api.reports, stage.journal);
  narrate_table(stage.api.slices, stage.journal);
  narrate_table(stage.api.worker_claims, stage.journal);
  narrate_table(stage.api.tombstones, stage.journal);
  narrate_table(stage.api.attestations, stage.journal);
}

}  // namespace taskworker::sim
