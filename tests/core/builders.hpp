// Fluent builders, so that each test states only what matters to it.
#pragma once

#include <string>

#include "core/capacity/fleet.hpp"
#include "core/lifecycle/worker_state.hpp"
#include "core/model/task.hpp"
#include "core/scheduler/placement.hpp"

namespace taskworker::test {

inline constexpr Time kStart{Seconds(1'000'000)};
inline constexpr std::int64_t kGi = std::int64_t{1} << 30;

inline Node node_with(const std::string& name, int gpus) {
  return {.name = name,
          .version = 10,
          .machine = {"machine-" + name, "boot-1", 10},
          .ready = true,
          .allocatable = {gpus, 16'000, 64 * kGi, 110}};
}

inline SchedulingSpec needs_of(int gpus, int cpus = 0, std::int64_t memory = 0) {
  const std::int64_t milli_cpus = cpus * std::int64_t{1000};
  return {.demand = {.gpus = gpus, .milli_cpus = milli_cpus, .memory_bytes = memory},
          .load = {gpus, milli_cpus, memory, 1}};
}

inline Grant grant_of(const std::string& node, const char* gpus) {
  const auto ids = rv1::IdSet::parse(gpus);
  return {.node = node, .gpus = ids, .load = {static_cast<std::int64_t>(ids.size()), 0, 0, 1}};
}

inline Ref ref_of(const std::string& name) { return {"lab", name, Uid("uid-" + name)}; }

inline Hold hold_of(const std::string& task, Grant grant, bool fenced = false,
                    const std::string& owner = "") {
  return {ref_of(task), OwnerLock(ref_of(task), owner), std::move(grant), fenced};
}

class PodBuilder {
 public:
  PodBuilder& bound() {
    return with([](Pod& pod) {
      pod.gated = false, pod.node = "n1", pod.accepted_at = kStart - Seconds(5);
    });
  }
  PodBuilder& halted() {
    return with([](Pod& pod) { pod.active_deadline = kHaltingDeadline; });
  }
  PodBuilder& terminal() {
    return with([](Pod& pod) { pod.terminal = true; });
  }
  PodBuilder& sandbox(bool ready) {
    return with([=](Pod& pod) { pod.sandbox_ready = ready; });
  }
  PodBuilder& deleted(int grace = 30) {
    return with([=](Pod& pod) { pod.deletion = {kStart + Seconds(grace), Seconds(grace)}; });
  }
  PodBuilder& waiting(const std::string& reason = "ContainerCreating") {
    return add({.name = "worker",
                .state = Container::State::Waiting,
                .reason = reason,
                .message = "details"});
  }
  PodBuilder& running(Container::Kind kind = Container::Kind::Main,
                      const std::string& name = "worker") {
    return add(
        {.name = name, .kind = kind, .state = Container::State::Running, .started_at = kStart});
  }
  PodBuilder& exited(int code, const std::string& reason = "Error",
                     Container::Kind kind = Container::Kind::Main) {
    return add({.name = kind == Container::Kind::Main ? "worker" : "box",
                .kind = kind,
                .state = Container::State::Terminated,
                .reason = reason,
                .exit_code = code,
                .started_at = kStart,
                .finished_at = kStart});
  }
  // What a kubelet writes when all is over.
  PodBuilder& reported(int code, const std::string& reason = "Error") {
    return bound().terminal().sandbox(false).exited(code, reason);
  }

  template <class Change>
  PodBuilder& with(Change change) {
    change(pod_);
    return *this;
  }

  operator Pod() const { return pod_; }

 private:
  PodBuilder& add(const Container& container) {
    return with([&](Pod& pod) { pod.containers.push_back(container); });
  }

  Pod pod_{.ref = ref_of("pod"),
           .version = 20,
           .assignment =
               Assignment{ref_of("task"), 1, "", grant_of("n1", "0"), node_with("n1", 1).machine}};
};

inline std::optional<Grant> place_one(const Fleet& fleet, const SchedulingSpec& needs) {
  const std::vector<Grant> grants = place(fleet, needs, {});
  return grants.empty() ? std::nullopt : std::optional(grants.front());
}

inline Worker worker_with(const Pod& pod) {
  Worker worker{.ref = pod.ref, .assignment = *pod.assignment};
  worker.see_pod(pod, kStart);
  return worker;
}

inline Task task_with(const std::string& name, TaskSpec spec = {}) {
  spec.hash = "hash";
  spec.container = "worker";
  if (spec.needs == SchedulingSpec{}) spec.needs = needs_of(1);
  return {.ref = ref_of(name),
          .version = 5,
          .created_at = kStart,
          .sequence = 5,
          .sequence_stored = true,
          .has_finalizer = true,
          .spec = std::make_shared<const TaskSpec>(std::move(spec))};
}

}  // namespace taskworker::test
