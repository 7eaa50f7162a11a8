#pragma once

#include <map>
#include <string>

#include "tests/sim/checkers/referee.hpp"
#include "tests/sim/model/agent.hpp"
#include "tests/sim/model/gpus.hpp"

namespace taskworker::sim {

// A machine with its kubelet and container runtime. Its processes run whether or not the kubelet
// can reach the API server.
class Computer {
 public:
  struct Options {
    std::string node;
    int gpus = 1;
    GpuSetup setup = GpuSetup::DevicePlugin;
    Labels labels;
    double quirks = 0;  // How often it takes the rarer and more misleading of two courses.
    bool agent = false;
  };

  Computer(Stage& stage, Referee& referee, Options options);

  void set_connected(bool connected);
  // Its agent stays in touch. `set_connected` ends it.
  void freeze_kubelet();
  void set_agent_running(bool running);
  void power_off();
  void power_on();
  // Registers the node again. With `rejecting`, it refuses the pods that it was running.
  void restart_kubelet(bool rejecting);
  // The pod's pause container dies, and the kubelet stops the rest.
  void lose_sandbox(const Uid& pod);

  // Only while it is off.
  void renumber_gpus() { gpus_.renumber(stage_.dice); }
  // A process on a GPU that fails lives on.
  void set_gpu_working(rv1::Id socket, bool working);

  // Called once, when its agent next permits a start.
  std::function<void(const Pod&)> on_permit;

  void set_quirks(double quirks) { options_.quirks = quirks; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const Gpus& gpus() const { return gpus_; }
  [[nodiscard]] bool reporting() const { return powered_ && connected_; }

 private:
  enum class Step { Starting, Running, Stopping, Over };

  // One pod, as this kubelet knows it.
  struct Sandbox {
    Pod report;  // Only the status fields are sent.
    Program program;
    Step step = Step::Over;
    rv1::IdSet devices;
    bool devices_counted = false;  // The kubelet will not hand them out again.
    bool unsent = true;
    // As the runtime has them.
    bool pause_runs = false;
    std::optional<Container> worker;
    int timer = 0;  // Only the latest fires.
  };

  void sync_soon();
  void sync();
  void sync_node();
  void publish_devices();
  void sync_pod(const Pod& pod);
  void admit(const Pod& pod);
  std::optional<rv1::IdSet> find_devices(PodFacts& pod);
  void send(Sandbox& sandbox, const Pod& pod);

  void prepare(Sandbox& sandbox);
  void ask_agent(Sandbox& sandbox);
  void start(Sandbox& sandbox);
  void exit(Sandbox& sandbox);
  void stop(Sandbox& sandbox);
  void enforce_deadline(Sandbox& sandbox, const Pod& pod);
  void reject(Sandbox& sandbox, const char* reason);
  void finish(Sandbox& sandbox, const char* reason, int exit_code);
  void end_containers(Sandbox& sandbox, const char* reason, int exit_code);

  Agent::Host host_for_agent();
  void stop_sandbox(Sandbox& sandbox);

  void move_to(Sandbox& sandbox, Step step);
  void later(Sandbox& sandbox, Duration delay, std::function<void(Sandbox&)> action);
  bool quirk() { return stage_.dice.chance(options_.quirks); }

  Stage& stage_;
  Referee& referee_;
  Options options_;
  Machine machine_;
  Gpus gpus_;
  bool gpus_changed_ = false;
  bool powered_ = false;
  bool connected_ = true;
  bool registered_ = false;
  bool frozen_ = false;
  bool sync_due_ = false;
  int timers_ = 0;
  std::map<Uid, Sandbox> sandboxes_;
  std::optional<Agent> agent_;
};

}  // namespace taskworker::sim
