// The life of a pod's containers on one computer, and what its kubelet says of them.
#include <algorithm>

#include "core/model/index.hpp"
#include "tests/sim/model/computer.hpp"

namespace taskworker::sim {

void Computer::prepare(Sandbox& sandbox) {
  const Program& program = sandbox.program;
  auto& containers = sandbox.report.containers;
  sandbox.report.sandbox_ready = sandbox.pause_runs = true;
  sandbox.report.sandbox_changed_at.reset();
  sandbox.report.address = sandbox.report.ref.uid.str();
  if (program.has_init_container) {
    const bool fails = program.flaw == Program::Flaw::InitFails;
    containers.front().state = Container::State::Terminated;
    containers.front().reason = fails ? "Error" : "Completed";
    containers.front().exit_code = fails ? 1 : 0;
    if (fails) {
      // The worker stays `waiting` for good.
      sandbox.report.terminal = true;
      sandbox.report.sandbox_ready = sandbox.pause_runs = false;
      return move_to(sandbox, Step::Over);
    }
  }
  move_to(sandbox, Step::Starting);
  if (program.flaw == Program::Flaw::ImageMissing) {
    containers.back().reason = "ImagePullBackOff";
    return;
  }
  const bool needs_permit = !sandbox.report.assignment->grant.agent.empty();
  later(sandbox, program.starts_in / 2,
        [=, this](Sandbox& same) { needs_permit ? ask_agent(same) : start(same); });
}

// Time passes between the answer and the container. A kubelet that is refused asks again.
void Computer::ask_agent(Sandbox& sandbox) {
  if (!frozen_ && agent_->permits(sandbox.report, gpus_.uuids(sandbox.devices))) {
    if (const auto listener = std::exchange(on_permit, nullptr)) listener(sandbox.report);
    return later(sandbox, stage_.dice.between(5ms, quirk() ? 3s : 200ms),
                 [this](Sandbox& same) { start(same); });
  }
  sandbox.report.containers.back().reason = "CreateContainerConfigError";
  move_to(sandbox, Step::Starting);
  later(sandbox, 10s, [this](Sandbox& same) { ask_agent(same); });
}

// A container that was about to start in it does not. The kubelet makes another sandbox.
void Computer::stop_sandbox(Sandbox& sandbox) {
  if (sandbox.step == Step::Running) return stop(sandbox);
  sandbox.pause_runs = false;
  if (sandbox.step == Step::Starting) later(sandbox, 10s, [this](Sandbox& same) { prepare(same); });
  agent_->wake();
}

Agent::Host Computer::host_for_agent() {
  const auto inspect = [this](const Uid& pod) -> Sighting {
    const Sandbox* sandbox = lookup(sandboxes_, pod);
    if (!sandbox) return {};
    const bool runs = sandbox->worker && sandbox->worker->state == Container::State::Running;
    return {sandbox->pause_runs, sandbox->worker, runs, runs || sandbox->pause_runs,
            !runs && sandbox->pause_runs};
  };
  const auto stop_containers = [this](const Uid& pod) {
    Sandbox& sandbox = sandboxes_.at(pod);
    if (frozen_ && sandbox.step == Step::Running) stage_.journal.count("agent: stops a worker");
    stop(sandbox);
  };
  const auto occupied = [this] {
    std::set<std::string> uuids;
    for (const Process& process : stage_.truth.processes) {
      if (process.machine != machine_.system_uuid || !process.uses_devices) continue;
      for (std::string& uuid : gpus_.uuids(process.devices)) uuids.insert(std::move(uuid));
    }
    return uuids;
  };
  return {inspect,
          stop_containers,
          [this](const Uid& pod) { stop_sandbox(sandboxes_.at(pod)); },
          [this] { return gpus_.reported(); },
          occupied,
          [this] { return !frozen_; },
          [this] { return quirk(); }};
}

void Computer::start(Sandbox& sandbox) {
  const Process process{sandbox.report.ref.uid, machine_.system_uuid, sandbox.devices,
                        stage_.dice.chance(0.5)};
  stage_.journal.note(options_.node, "STARTS {} on devices [{}]", process.pod.str(),
                      process.devices.str());
  referee_.process_starts(process);
  stage_.truth.processes.push_back(process);
  sandbox.report.containers.back() = {
      .name = "worker", .state = Container::State::Running, .started_at = stage_.clock.time()};
  sandbox.worker = sandbox.report.containers.back();
  move_to(sandbox, Step::Running);
  later(sandbox, sandbox.program.runs_for, [this](Sandbox& same) { exit(same); });
}

// The phase comes first and frees the devices. The sandbox goes a moment later.
void Computer::exit(Sandbox& sandbox) {
  const int code = sandbox.program.exit_code;
  if (const Assignment& own = *sandbox.report.assignment; code == 0) {
    stage_.truth.tasks.at(own.task.uid).ran_to_the_end[own.attempt].insert(own.member);
  }
  end_containers(sandbox, code == 0 ? "Completed" : "Error", code);
  sandbox.devices_counted = false;
  move_to(sandbox, Step::Stopping);
  later(sandbox, stage_.dice.between(100ms, 2s), [this](Sandbox& same) { finish(same, "", 0); });
}

void Computer::stop(Sandbox& sandbox) {
  if (sandbox.step == Step::Starting) return finish(sandbox, "ContainerStatusUnknown", 137);
  if (sandbox.step != Step::Running) return;
  Pod& report = sandbox.report;
  if (report.sandbox_ready == true && quirk()) {
    stage_.journal.count("kubelet: reports before the kill");
    report.terminal = true;
    Container& worker = report.containers.back();
    worker.state = Container::State::Terminated;
    worker.reason = "ContainerStatusUnknown";
    worker.exit_code = 137;
  }
  move_to(sandbox, Step::Stopping);
  later(sandbox, sandbox.program.dies_in, [this](Sandbox& same) {
    if (!same.program.polite) return finish(same, "Error", 137);
    stage_.journal.count("worker: exits with 0 on SIGTERM");
    finish(same, "Completed", 0);
  });
}

// There are no conditions and no container statuses until the pod is deleted.
void Computer::reject(Sandbox& sandbox, const char* reason) {
  stage_.journal.count("kubelet: rejects a pod");
  Pod& report = sandbox.report;
  report.terminal = true;
  report.rejection = {reason, "The kubelet rejected the pod."};
  report.sandbox_ready.reset();
  report.containers.clear();
  sandbox.devices_counted = false;
  if (sandbox.step == Step::Running) return stop(sandbox);
  move_to(sandbox, Step::Over);
}

void Computer::finish(Sandbox& sandbox, const char* reason, int exit_code) {
  end_containers(sandbox, reason, exit_code);
  if (!sandbox.report.containers.empty()) sandbox.report.sandbox_ready = false;
  sandbox.report.address.clear();
  sandbox.pause_runs = false;
  move_to(sandbox, Step::Over);
}

void Computer::end_containers(Sandbox& sandbox, const char* reason, int exit_code) {
  const Uid& pod = sandbox.report.ref.uid;
  const auto ended = std::erase_if(stage_.truth.processes, [&](const Process& process) {
    return process.pod == pod && process.machine == machine_.system_uuid;
  });
  if (ended > 0) {
    stage_.journal.note(options_.node, "ENDS {} with {}", pod.str(), exit_code);
    sandbox.worker = {.state = Container::State::Terminated,
                      .reason = reason,
                      .exit_code = exit_code,
                      .started_at = sandbox.worker->started_at,
                      .finished_at = stage_.clock.time()};
  }
  sandbox.report.terminal = true;
  for (Container& container : sandbox.report.containers) {
    if (container.state == Container::State::Terminated) continue;
    container.state = Container::State::Terminated;
    container.reason = reason;
    container.exit_code = exit_code;
    container.finished_at = stage_.clock.time();
  }
}

void Computer::move_to(Sandbox& sandbox, Step step) {
  stage_.truth.pods.at(sandbox.report.ref.uid).starting +=
      int{step == Step::Starting} - int{sandbox.step == Step::Starting};
  sandbox.step = step;
  sandbox.timer = 0;
  sandbox.unsent = true;
  if (step == Step::Over) sandbox.devices_counted = false;
  sync_soon();
}

void Computer::later(Sandbox& sandbox, Duration delay, std::function<void(Sandbox&)> action) {
  sandbox.timer = ++timers_;
  stage_.clock.after(delay, [this, pod = sandbox.report.ref.uid, timer = sandbox.timer,
                             action = std::move(action)] {
    const auto entry = sandboxes_.find(pod);
    if (entry != sandboxes_.end() && entry->second.timer == timer) action(entry->second);
  });
}

}  // namespace taskworker::sim
