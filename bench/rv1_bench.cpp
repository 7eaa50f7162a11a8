// Rv1 on a large cluster, beside reference times for Flux's own implementations.

#include <benchmark/benchmark.h>

#include <ctime>
#include <nlohmann/json.hpp>
#include <random>
#include <string>

#include "core/rv1/resource_set.hpp"

namespace {

using rv1::Id;
using rv1::IdSet;
using rv1::ResourceSet;

constexpr Id kNodes = 16'384;
constexpr Id kCores = 96;
constexpr Id kGpus = 8;

// `pick(n)` chooses among the ids below n, for the cores and the GPUs of each node.
ResourceSet cluster_of(auto pick) {
  ResourceSet set;
  for (Id rank = 0; rank < kNodes; ++rank) {
    set.add_node({rank, "node" + std::to_string(rank), pick(kCores), pick(kGpus)});
  }
  return set;
}

struct Inputs {
  Inputs(ResourceSet first, ResourceSet second, const IdSet& with_property)
      : left(std::move(first)), right(std::move(second)) {
    left.set_property("a100", with_property);
    text = left.str();
  }

  ResourceSet left;
  ResourceSet right;
  std::string text;  // Of `left`.
  rv1::Constraint constraint = rv1::Constraint::parse({{"properties", {"a100"}}});
};

// Whole nodes, against the lower half of each. Sets that were equal would take a short cut.
Inputs uniform_inputs() {
  const auto all = [](Id count) { return IdSet::range(0, count - 1); };
  const auto lower_half = [&](Id count) { return all(count / 2); };
  return {cluster_of(all), cluster_of(lower_half), lower_half(kNodes)};
}

// Two independent draws, in which each id is kept with probability one half.
Inputs fragmented_inputs() {
  std::mt19937 random(1);
  const auto any_half = [&](Id count) {
    IdSet::Builder kept;
    for (Id id = 0; id < count; ++id) {
      if (random() % 2 == 0) kept.add(id);
    }
    return kept.build();
  };
  return {cluster_of(any_half), cluster_of(any_half), any_half(kNodes)};
}

// The faster of Flux's C and Python versions, at its best, on a 2-core virtual machine.
struct Reference {
  double uniform_ms;
  double fragmented_ms;
};

double cpu_milliseconds() { return 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The time includes freeing the result.
void add_case(const std::string& name, const Inputs& inputs, double reference_ms, auto operation) {
  const auto run = [&inputs, reference_ms, operation](benchmark::State& state) {
    const double start = cpu_milliseconds();
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(operation(inputs));
    const double each_ms = (cpu_milliseconds() - start) / static_cast<double>(state.iterations());
    state.counters["reference_ms"] = reference_ms;
    state.counters["times_faster"] = reference_ms / each_ms;
  };
  benchmark::RegisterBenchmark(name.c_str(), run)->Unit(benchmark::kMillisecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("reference_ms", "Flux's time in another run; not measured here");
  benchmark::AddCustomContext("times_faster", "reference_ms over this run's CPU time");

  const Inputs uniform = uniform_inputs();
  const Inputs fragmented = fragmented_inputs();
  const auto add = [&](const std::string& name, Reference flux, auto operation) {
    add_case(name + "/uniform", uniform, flux.uniform_ms, operation);
    add_case(name + "/fragmented", fragmented, flux.fragmented_ms, operation);
  };
  add("decode", {208, 774}, [](const Inputs& in) { return ResourceSet::parse(in.text); });
  add("encode", {73, 2155}, [](const Inputs& in) { return in.left.str(); });
  add("diff", {115, 216}, [](const Inputs& in) { return in.left.diff(in.right); });
  add("union", {145, 206}, [](const Inputs& in) { return in.left.union_with(in.right); });
  add("intersect", {294, 462}, [](const Inputs& in) { return in.left.intersect(in.right); });
  add("constraint", {23, 25},
      [](const Inputs& in) { return in.left.copy_constraint(in.constraint); });

  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
