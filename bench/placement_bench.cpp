// Decisions on a full cluster: to grant a GPU that was released, and to choose victims.
#include <benchmark/benchmark.h>

#include <deque>
#include <string>

#include "core/scheduler/preemption.hpp"
#include "core/scheduler/queue.hpp"

namespace taskworker {
namespace {

constexpr std::int64_t kGpusOnNode = 8;
constexpr std::int64_t kQueuedPerNode = 2;

// A cluster whose GPUs are all held, with a queue that is refilled as it is served.
class FullCluster {
 public:
  // The tasks have `shapes` different needs.
  FullCluster(std::int64_t nodes, std::int64_t shapes, bool preemptible = false)
      : shapes_(shapes), preemptible_(preemptible) {
    for (std::int64_t number = 0; number < nodes; ++number) {
      fleet_.put(Node{.name = "gpu-" + std::to_string(number),
                      .ready = true,
                      .labels = {{"nvidia.com/gpu.product", "NVIDIA-A100-SXM4-80GB"},
                                 {"nvidia.com/gpu.memory", "81920"}},
                      .allocatable = {kGpusOnNode, 96'000, std::int64_t{1} << 40, 110}});
    }
    for (std::int64_t task = 0; task < nodes * (kGpusOnNode + kQueuedPerNode); ++task) submit();
    schedule(static_cast<std::size_t>(nodes * kGpusOnNode));
  }

  [[nodiscard]] const Fleet& fleet() const { return fleet_; }

  // Returns whether a task took the GPU.
  bool hand_over() {
    const std::size_t before = running_.size();
    fleet_.release(running_.front());
    running_.pop_front();
    schedule(24);
    submit();
    return running_.size() == before;
  }

 private:
  void submit() {
    const auto number = ++submitted_;
    const Resources load{1, 1000, (1 + static_cast<std::int64_t>(number) % shapes_) << 20, 1};
    queue_.put({Time{}, number, Uid(std::to_string(number))}, 0,
               {.demand = {.gpus = 1, .milli_cpus = load.milli_cpus}, .load = load});
  }

  void schedule(std::size_t limit) {
    const auto granted = [this](const Uid& task, std::vector<Grant> grants) {
      const Ref ref{"default", "task", task};
      Hold hold{.task = ref, .lock = OwnerLock(ref, ""), .grant = std::move(grants.front())};
      // In three priorities, with starts all over a day.
      const auto mixed = static_cast<int>(running_.size() * 7919 % 86'400);
      if (preemptible_) hold.preemptible = {mixed % 3, 1, Time(Seconds(mixed))};
      fleet_.hold(task, std::move(hold));
      running_.push_back(task);
    };
    queue_.schedule(fleet_, limit, {.granted = granted, .explained = [](const Uid&) {}});
  }

  std::int64_t shapes_;
  bool preemptible_;
  Version submitted_ = 0;
  Fleet fleet_;
  Queue queue_;
  std::deque<Uid> running_;
};

void placement(benchmark::State& state) {
  FullCluster cluster(state.range(0), state.range(1));
  for ([[maybe_unused]] auto iteration : state) {
    if (!cluster.hand_over()) state.SkipWithError("a free GPU was not granted");
  }
}

BENCHMARK(placement)
    ->ArgNames({"nodes", "shapes"})
    ->ArgsProduct({{500, 5000}, {1, 16, 1000}})
    ->Unit(benchmark::kMicrosecond);

void victims(benchmark::State& state) {
  const FullCluster cluster(5000, 1, true);
  const auto gpus = static_cast<int>(state.range(0));
  Preemptor preemptor{"default", 10, {.demand = {.gpus = gpus}, .load = {gpus, 0, 0, 1}}};
  preemptor.needs.nodes = static_cast<int>(state.range(1));
  for ([[maybe_unused]] auto iteration : state) {
    PreemptionPass pass{.ran_since = Time(Seconds(86'400))};
    const auto plan = plan_preemption(cluster.fleet(), preemptor, pass);
    if (!plan || std::ssize(plan->victims) != preemptor.needs.all_gpus())
      state.SkipWithError("it did not choose one victim for each GPU");
  }
}

BENCHMARK(victims)
    ->ArgNames({"gpus", "nodes"})
    ->ArgsProduct({{1, 4, 8}, {1, 4}})
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace taskworker

BENCHMARK_MAIN();
