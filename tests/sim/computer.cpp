// The machine, and the kubelet's dealings with the API server.
#include "tests/sim/computer.hpp"

namespace taskworker::sim {

Computer::Computer(Stage& stage, Referee& referee, Options options)
    : stage_(stage), referee_(referee), options_(std::move(options)) {
  machine_.system_uuid = stage.api.new_uid("machine").str();
  stage.api.pods.listen([this](const auto& change) {
    if ((change.after ? change.after : change.before)->node == options_.node) sync_soon();
  });
  power_on();
}

void Computer::set_connected(bool connected) {
  stage_.journal.note(options_.node, "is {}", connected ? "reachable" : "cut off");
  connected_ = connected;
  sync_soon();
}

void Computer::power_off() {
  stage_.journal.note(options_.node, "powers off");
  powered_ = false;
  for (auto entry = sandboxes_.begin(); entry != sandboxes_.end();) {
    Sandbox& sandbox = entry->second;
    const bool interrupted = sandbox.step != Step::Over;
    if (interrupted) finish(sandbox, "Unknown", 255);
    // A runtime that has lost a pod's containers may start them again.
    entry = interrupted && quirk() ? sandboxes_.erase(entry) : std::next(entry);
  }
}

void Computer::power_on() {
  stage_.journal.note(options_.node, "boots");
  powered_ = true;
  registered_ = false;
  machine_.boot_id = stage_.api.new_uid("boot").str();
  sync_soon();
}

void Computer::restart_kubelet(bool rejecting) {
  stage_.journal.note(options_.node, "restarts its kubelet");
  registered_ = false;
  for (auto& [uid, sandbox] : sandboxes_) {
    if (rejecting && sandbox.step == Step::Running) reject(sandbox, "OutOfcpu");
  }
  sync_soon();
}

void Computer::lose_sandbox(const Uid& pod) {
  const auto entry = sandboxes_.find(pod);
  if (entry == sandboxes_.end() || entry->second.step != Step::Running) return;
  entry->second.report.sandbox_ready = false;
  stop(entry->second);
}

void Computer::sync_soon() {
  if (!reporting() || std::exchange(sync_due_, true)) return;
  stage_.clock.after(stage_.dice.between(5ms, quirk() ? 1500ms : 100ms), [this] {
    sync_due_ = false;
    if (reporting()) sync();
  });
}

void Computer::sync() {
  sync_node();
  for (auto entry = sandboxes_.begin(); entry != sandboxes_.end();) {
    Sandbox& sandbox = entry->second;
    const bool vanished = !stage_.api.find_pod(sandbox.report.ref);
    if (vanished) {
      // Its devices are free for the next pod while the kill is still under way.
      sandbox.devices_counted = false;
      stop(sandbox);
    }
    entry = vanished && sandbox.step == Step::Over ? sandboxes_.erase(entry) : std::next(entry);
  }
  for (const Pod* pod : stage_.api.pods.all()) {
    if (pod->node == options_.node) sync_pod(*pod);
  }
}

// A kubelet creates its Node only when it starts.
void Computer::sync_node() {
  const Node* stored = stage_.api.nodes.find(options_.node);
  const bool may_create = !std::exchange(registered_, true);
  if (stored ? stored->ready && stored->machine.boot_id == machine_.boot_id : !may_create) return;
  Node node = stored ? *stored : Node{.name = options_.node};
  node.machine = machine_;
  node.ready = true;
  node.allocatable = {.gpus = options_.gpus, .milli_cpus = 16'000, .pods = 110};
  stage_.api.nodes.put(options_.node, std::move(node));
}

void Computer::sync_pod(const Pod& pod) {
  if (!sandboxes_.contains(pod.ref.uid)) {
    if (pod.terminal && !pod.deletion) return;
    admit(pod);
  }
  Sandbox& sandbox = sandboxes_.at(pod.ref.uid);
  if (pod.deletion) {
    stop(sandbox);
    if (sandbox.step == Step::Over && sandbox.report.containers.empty()) {
      sandbox.report.containers = {{.name = "worker"}};
      finish(sandbox, "ContainerStatusUnknown", 137);
    }
  }
  send(sandbox, pod);
  if (pod.deletion && sandbox.step == Step::Over) stage_.api.delete_pod(pod.ref, DeleteMode::Force);
}

void Computer::admit(const Pod& pod) {
  rv1::IdSet free = rv1::IdSet::range(0, options_.gpus - 1);
  for (const auto& [uid, other] : sandboxes_) {
    if (other.devices_counted) free -= other.devices;
  }
  Sandbox& sandbox = sandboxes_[pod.ref.uid];
  sandbox.report = pod;
  sandbox.program = stage_.truth.tasks.at(pod.assignment.task.uid).program;
  auto& containers = sandbox.report.containers;
  const bool ran_before =
      !containers.empty() && containers.back().state != Container::State::Waiting;
  if (containers.empty()) {
    if (sandbox.program.has_init_container) containers.push_back({"init", Container::Kind::Init});
    containers.push_back({.name = "worker"});
  }
  // It finds no container, and says so: also if another machine is still running them.
  if (pod.deletion || (ran_before && !quirk())) {
    return finish(sandbox, "ContainerStatusUnknown", 137);
  }
  const std::size_t wanted = pod.assignment.grant.gpus.size();
  if (free.size() < wanted) return reject(sandbox, "UnexpectedAdmissionError");

  if (ran_before) stage_.journal.count("kubelet: starts a container again");
  if (!pod.assignment.machine.is(machine_)) stage_.truth.pods.at(pod.ref.uid).taken_over = true;
  containers.back() = {.name = "worker", .reason = "ContainerCreating"};
  sandbox.report.sandbox_ready = false;
  sandbox.devices = free.lowest(wanted);
  sandbox.devices_counted = true;
  move_to(sandbox, Step::Starting);
  later(sandbox, sandbox.program.starts_in / 2, [this](Sandbox& same) { prepare(same); });
}

// It also takes back a phase that someone else wrote.
void Computer::send(Sandbox& sandbox, const Pod& pod) {
  const Pod& report = sandbox.report;
  if (!std::exchange(sandbox.unsent, false) && pod.terminal == report.terminal) return;
  stage_.api.edit_pod(pod.ref, [&](Pod& stored) {
    stored.terminal = report.terminal;
    stored.sandbox_ready = report.sandbox_ready;
    stored.rejection = report.rejection;
    stored.containers = report.containers;
    return true;
  });
}

}  // namespace taskworker::sim
