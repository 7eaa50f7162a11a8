#include "core/settlement/permit.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace taskworker {

void Permit::see_pod(const Pod& pod) {
  has_init_containers = pod.has_init_containers;
  has_companions = has_companions || pod.has_companions;
  grace = pod.deletion && pod.deletion->grace > Seconds(0) ? pod.deletion->grace : pod.grace;
  doomed = doomed || pod.deletion;
  ended = pod.terminal;
  released = pod.released;
  const auto has_run = [](const Container& each) {
    return each.kind == Container::Kind::Main && each.state != Container::State::Waiting;
  };
  // The runtime may have lost the container while the agent was away.
  const bool was_used = !has_companions && std::ranges::any_of(pod.containers, has_run);
  sealed = sealed || doomed || ended || was_used;
}

void Permit::see_pod_gone() { gone = doomed = sealed = true; }

void Permit::see_boot(const std::string& boot) {
  if (report.permitted && boot != boot_id) sealed = true;
}

void Permit::give(std::vector<std::string> gpus, const std::string& boot) {
  report.permitted = may_run = true;
  report.gpus = std::move(gpus);
  boot_id = boot;
}

void Permit::refuse(std::string why) {
  report.refusal = std::move(why);
  sealed = true;
}

// Only the worker's container needs a permit. Init containers come before it, and run again only
// in a new sandbox.
bool Permit::can_be_proven() const {
  if (gone && dropped_by_kubelet) return true;
  return !has_companions && (!has_init_containers || (report.permitted && doomed));
}

PermitStep Permit::follow(const Sighting& seen) {
  if (report.proven) return PermitStep::None;
  if (seen.worker && seen.worker->state != Container::State::Waiting) sealed = true;
  if (seen.worker && seen.worker->state == Container::State::Terminated) report.exit = seen.worker;
  // A permit that was given stays open until its container is seen, or its sandbox is gone.
  const bool open = report.permitted && !report.exit && (!sealed || seen.sandbox_runs);
  may_run = seen.containers_run || open;
  if (!sealed) return report.permitted ? PermitStep::AwaitStart : PermitStep::None;
  if (seen.containers_run) {
    if (doomed) return PermitStep::StopContainers;
    return open ? PermitStep::AwaitExit : PermitStep::None;
  }
  if (!can_be_proven()) return open && doomed ? PermitStep::StopSandbox : PermitStep::None;
  if (!report.permitted && !has_init_containers && !has_companions) return PermitStep::CheckGpus;
  // A kubelet that finds the sandbox stopped takes a second longer to end the pod.
  if (report.exit && seen.only_pause && !doomed) return PermitStep::CheckGpus;
  if (seen.sandbox_runs && (open || seen.has_processes)) return PermitStep::StopSandbox;
  return seen.has_processes ? PermitStep::AwaitExit : PermitStep::CheckGpus;
}

std::optional<Veto> find_veto(const Start& start, const std::map<Uid, Permit>& permits,
                              const std::vector<ReportedGpu>& gpus,
                              const std::set<std::string>& occupied) {
  const auto is_picked = [&](const std::string& uuid) {
    return std::ranges::count(start.gpus, uuid) > 0;
  };
  const auto veto = [](const std::string& uuid, std::string_view why, bool may_pass) {
    return Veto{fmt::format("The node's agent refused to start it on {}, which {}", uuid, why),
                may_pass};
  };
  for (const ReportedGpu& gpu : gpus) {
    if (!is_picked(gpu.uuid)) continue;
    if (!gpu.fault.empty()) return veto(gpu.uuid, gpu.fault, false);
    if (gpu.memory_mib < start.memory_mib)
      return veto(gpu.uuid, fmt::format("has only {} MiB.", gpu.memory_mib), false);
  }
  for (const auto& [pod, other] : permits) {
    if (pod == start.pod) continue;
    const auto shared = std::ranges::find_if(other.report.gpus, is_picked);
    if (other.may_use_gpus() && shared != other.report.gpus.end())
      return veto(*shared, "another worker may still be using.", true);
    if (other.is_at_large())
      return Veto{"The node's agent is still stopping a worker that was given up.", true};
  }
  const auto busy = std::ranges::find_if(occupied, is_picked);
  if (busy != occupied.end()) return veto(*busy, "another process is using.", true);
  return std::nullopt;
}

}  // namespace taskworker
