#include "tests/sim/model/agent.hpp"

#include <algorithm>

#include "core/model/index.hpp"

namespace taskworker::sim {

Agent::Agent(Stage& stage, std::string node, Host host)
    : stage_(stage),
      host_(std::move(host)),
      report_{std::move(node), stage.api.new_uid("agent").str()} {
  stage.api.pods.listen([this](const auto& change) {
    if ((change.after ? change.after : change.before)->node == report_.name) wake();
  });
  stage.api.tombstones.listen([this](const auto&) { wake(); });
  stage.api.reports.listen([this](const auto& change) {
    if ((change.after ? change.after : change.before)->name == report_.name) wake();
  });
}

void Agent::start(const std::string& boot_id) {
  running_ = true;
  listed_ = false;
  report_.boot_id = boot_id;
  for (auto& [pod, permit] : permits_) {
    permit = {permit.report, permit.sealed, permit.boot_id, permit.has_init_containers,
              permit.has_companions};
    permit.may_run = !permit.report.proven;
    permit.see_boot(boot_id);
  }
  wake();
}

void Agent::set_connected(bool connected) {
  connected_ = connected;
  wake();
}

void Agent::wake() {
  if (!running_ || std::exchange(awake_, true)) return;
  stage_.clock.after(stage_.dice.between(2ms, host_.is_slow() ? 2s : 30ms), [this] {
    awake_ = false;
    if (!running_) return;
    read_pods();
    if (!listed_) return;
    for (auto& [pod, permit] : permits_) follow(pod, permit);
    publish();
  });
}

void Agent::read_pods() {
  if (!connected_) return;
  listed_ = true;
  for (const auto& [uid, facts] : stage_.truth.pods) {
    if (facts.assignment.grant.agent != report_.agent) continue;
    const Pod* pod = stage_.api.find_pod(facts.ref);
    const bool tombstoned = stage_.api.tombstones.find(uid.str()) != nullptr;
    if (pod && !pod->node.empty()) {
      permits_.try_emplace(uid, Permit{{uid}}).first->second.see_pod(*pod);
    } else if (tombstoned) {
      permits_.try_emplace(uid, Permit{.report = {uid}, .has_companions = true});
    }
    Permit* permit = pod ? nullptr : lookup(permits_, uid);
    if (!permit) continue;
    permit->see_pod_gone();
    if (std::exchange(permit->tombstoned, tombstoned) != tombstoned) permit->released = !tombstoned;
  }
}

void Agent::follow(const Uid& pod, Permit& permit) {
  WorkerReport& report = permit.report;
  if (report.proven) {
    if (report.exit && !host_.kubelet_answers() && !permit.ended &&
        permit.boot_id == report_.boot_id) {
      report.kubelet_silent = true;
    }
    return;
  }
  if (!permit.sealed && !report.permitted) return;
  const Sighting seen = host_.inspect(pod);
  permit.dropped_by_kubelet = permit.gone && host_.kubelet_answers() && !seen.has_processes;
  switch (permit.follow(seen)) {
    case PermitStep::StopContainers: return host_.stop_containers(pod);
    case PermitStep::StopSandbox: return host_.stop_sandbox(pod);
    case PermitStep::CheckGpus: {
      const std::set<std::string> occupied = host_.occupied();
      const auto is_occupied = [&](const std::string& uuid) { return occupied.contains(uuid); };
      if (std::ranges::any_of(report.gpus, is_occupied)) return;
      stage_.journal.note(report_.name, "PROVES {} gone", pod.str());
      report.proven = stage_.truth.pods.at(pod).sealed = true;
      return wake();
    }
    default: return;
  }
}

bool Agent::permits(const Pod& pod, const std::vector<std::string>& gpus) {
  // Its watch may be behind, unless it has yet to bring this pod.
  if (running_ && !(listed_ && permits_.contains(pod.ref.uid))) read_pods();
  Permit* permit = running_ && listed_ ? lookup(permits_, pod.ref.uid) : nullptr;
  if (!permit) return false;
  permit->follow(host_.inspect(pod.ref.uid));
  wake();
  if (permit->sealed) {
    stage_.journal.count("agent: keeps a seal");
    return false;
  }
  if (const auto veto = find_veto({pod.ref.uid, gpus}, permits_, host_.gpus(), host_.occupied())) {
    stage_.journal.count("agent: vetoes");
    permit->refuse(veto->why);
    return false;
  }
  permit->give(gpus, report_.boot_id);
  return true;
}

void Agent::gpu_failed(const std::string& uuid) {
  for (auto& [pod, permit] : permits_) {
    WorkerReport& report = permit.report;
    if (running_ && !report.proven && std::ranges::count(report.gpus, uuid) > 0)
      report.gpu_fault = "Its GPU failed.";
  }
}

// One write at a time, which can land after a crash.
void Agent::publish() {
  if (!connected_ || writing_) return;
  report_.gpus = host_.gpus();
  report_.state = NodeReport::State::Serving;
  report_.workers.clear();
  for (const auto& [pod, permit] : permits_) {
    if (permit.is_at_large()) report_.state = NodeReport::State::NotClean;
    if (permit.released || !(permit.sealed || permit.report.permitted)) continue;
    WorkerReport& entry = report_.workers.emplace_back(permit.report);
    if (!entry.proven) entry.exit.reset();
  }
  const NodeReport* stored = stage_.api.reports.find(report_.name);
  if (stored && *stored == report_) return;
  writing_ = true;
  const bool late = !stage_.truth.faults_over && host_.is_slow() && stage_.dice.chance(0.2);
  if (late) stage_.journal.count("agent: reports late");
  stage_.clock.after(stage_.dice.between(2ms, late ? 15s : 20ms), [this, report = report_] {
    writing_ = false;
    stage_.api.reports.put(report.name, report);
  });
}

}  // namespace taskworker::sim
