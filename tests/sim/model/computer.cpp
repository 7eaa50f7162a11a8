// The machine, and the kubelet's dealings with the API server.
#include "tests/sim/model/computer.hpp"

namespace taskworker::sim {

Computer::Computer(Stage& stage, Referee& referee, Options options)
    : stage_(stage),
      referee_(referee),
      options_(std::move(options)),
      machine_{stage.api.new_uid("machine").str()},
      gpus_(machine_.system_uuid, options_.gpus, options_.setup) {
  stage.api.pods.listen([this](const auto& change) {
    if ((change.after ? change.after : change.before)->node == options_.node) sync_soon();
  });
  if (options_.agent) agent_.emplace(stage, options_.node, host_for_agent());
  power_on();
}

void Computer::set_connected(bool connected) {
  stage_.journal.note(options_.node, "is {}", connected ? "reachable" : "cut off");
  connected_ = connected;
  frozen_ = false;
  if (agent_) agent_->set_connected(connected);
  sync_soon();
}

void Computer::freeze_kubelet() {
  stage_.journal.note(options_.node, "has a frozen kubelet");
  connected_ = false;
  frozen_ = true;
  agent_->wake();
}

void Computer::set_agent_running(bool running) {
  if (!agent_ || agent_->running() == (running && powered_)) return;
  stage_.journal.note(options_.node, "{} its agent", running ? "starts" : "loses");
  running ? agent_->start(machine_.boot_id) : agent_->crash();
  gpus_changed_ = true;
  sync_soon();
}

void Computer::power_off() {
  stage_.journal.note(options_.node, "powers off");
  powered_ = false;
  set_agent_running(false);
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
  set_agent_running(true);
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
  entry->second.report.sandbox_changed_at = stage_.clock.time();
  entry->second.program.polite = false;  // Within one second, that would leave no trace.
  stop(entry->second);
}

void Computer::set_gpu_working(rv1::Id socket, bool working) {
  stage_.journal.note(options_.node, "{} device {}", working ? "regains" : "loses", socket);
  gpus_.set_working(socket, working);
  if (agent_ && !working) agent_->gpu_failed(gpus_.uuids().at(socket));
  gpus_changed_ = true;
  sync_soon();
}

void Computer::sync_soon() {
  if (agent_) agent_->wake();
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
  const bool current = stored && stored->ready && stored->machine.boot_id == machine_.boot_id;
  if (stored ? current && !gpus_changed_ : !may_create) return;
  gpus_changed_ = false;
  Node node = stored ? *stored : Node{.name = options_.node, .labels = options_.labels};
  node.machine = machine_;
  if (agent_ && !node.ready) node.agent_due_since = stage_.clock.time();
  node.ready = true;
  node.has_permits = agent_ && agent_->running();
  node.allocatable = {.gpus = static_cast<std::int64_t>(gpus_.advertised().size()),
                      .milli_cpus = 16'000,
                      .memory_bytes = 64 * kGiB,
                      .pods = 110};
  stage_.api.nodes.put(options_.node, std::move(node));
  publish_devices();
}

// The new generation of a pool is there before the old one goes.
void Computer::publish_devices() {
  Table<DeviceSlice>& slices = stage_.api.slices;
  const DeviceSlice* before = stage_.api.slice_of(options_.node);
  if (auto gpus = gpus_.published(); !gpus.empty()) {
    const std::string name = stage_.api.new_uid("slice").str();
    const std::int64_t generation = before ? before->generation + 1 : 1;
    slices.put(name, {name, options_.node, options_.node, generation, std::move(gpus)});
  }
  if (before) slices.erase(before->name);
}

void Computer::sync_pod(const Pod& pod) {
  if (!sandboxes_.contains(pod.ref.uid)) {
    if (pod.terminal && !pod.deletion) return;
    admit(pod);
  }
  Sandbox& sandbox = sandboxes_.at(pod.ref.uid);
  enforce_deadline(sandbox, pod);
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

void Computer::enforce_deadline(Sandbox& sandbox, const Pod& pod) {
  if (!pod.active_deadline || (sandbox.step != Step::Starting && sandbox.step != Step::Running))
    return;
  if (stage_.clock.time() < *sandbox.report.accepted_at + *pod.active_deadline) {
    return stage_.clock.after(1s, [this] { sync_soon(); });
  }
  stage_.journal.count("kubelet: enforces a deadline");
  stop(sandbox);
}

void Computer::admit(const Pod& pod) {
  Sandbox& sandbox = sandboxes_[pod.ref.uid];
  sandbox.report = pod;
  if (!pod.accepted_at) sandbox.report.accepted_at = stage_.clock.time();
  sandbox.program =
      stage_.truth.tasks.at(pod.assignment->task.uid).program.of_member(pod.assignment->member);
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
  PodFacts& facts = stage_.truth.pods.at(pod.ref.uid);
  const auto devices = find_devices(facts);
  const bool has_permit = pod.assignment->grant.agent.empty() || (agent_ && agent_->running());
  if (!devices || !has_permit) return reject(sandbox, "UnexpectedAdmissionError");

  if (ran_before) stage_.journal.count("kubelet: starts a container again");
  if (!facts.assignment.machine.is(machine_)) facts.taken_over = true;
  containers.back() = {.name = "worker", .reason = "ContainerCreating"};
  sandbox.report.sandbox_ready = false;
  sandbox.devices = *devices;
  sandbox.devices_counted = pod.assignment->grant.binding == Binding::DevicePlugin;
  move_to(sandbox, Step::Starting);
  later(sandbox, sandbox.program.starts_in / 2, [this](Sandbox& same) { prepare(same); });
}

// Only the device plugin's devices are kept apart. With the other bindings a pod gets what it
// names.
std::optional<rv1::IdSet> Computer::find_devices(PodFacts& pod) {
  const Grant& grant = pod.assignment.grant;
  if (grant.binding == Binding::Visibility) return gpus_.sockets(names_of(grant.devices));
  if (grant.binding == Binding::Dra) {
    const DeviceClaim* claim = stage_.api.allocations.find(pod.ref.uid.str());
    if (!claim) return std::nullopt;
    std::vector<std::string> names;
    for (const auto& [pool, name] : claim->gpus) names.push_back(name);
    auto prepared = gpus_.sockets(names);
    if (prepared && prepared != gpus_.sockets(names_of(grant.devices))) {
      referee_.excuse(pod, "window: GPUs renumbered under a claim");
    }
    return prepared;
  }
  rv1::IdSet free = gpus_.advertised();
  for (const auto& [uid, other] : sandboxes_) {
    if (other.devices_counted) free -= other.devices;
  }
  const auto wanted = static_cast<std::size_t>(grant.load.gpus);
  return free.size() < wanted ? std::nullopt : std::optional(free.lowest(wanted));
}

// It also takes back a phase that someone else wrote.
void Computer::send(Sandbox& sandbox, const Pod& pod) {
  const Pod& report = sandbox.report;
  if (!std::exchange(sandbox.unsent, false) && pod.terminal == report.terminal) return;
  stage_.api.edit_pod(pod.ref, [&](Pod& stored) {
    stored.terminal = report.terminal;
    stored.sandbox_ready = report.sandbox_ready;
    stored.sandbox_changed_at = report.sandbox_changed_at;
    stored.accepted_at = report.accepted_at;
    stored.address = report.address;
    stored.rejection = report.rejection;
    stored.containers = report.containers;
    return true;
  });
}

}  // namespace taskworker::sim
