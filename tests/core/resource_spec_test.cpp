#include "core/model/resource_spec.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

namespace taskworker::resource_spec_test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::int64_t kMi = 1 << 20;
constexpr std::int64_t kGi = 1 << 30;

ResolvedSpec worker(std::string_view spec, std::string_view site = "a") {
  return resolve_resource_spec(json::parse(spec), site);
}

Demand coordinator(std::string_view spec) {
  return resolve_coordinator_spec(json::parse(spec), "a").demand;
}

std::string refusal(const json& spec, decltype(resolve_resource_spec) resolve) {
  try {
    resolve(spec, "a");
  } catch (const InvalidInput& error) {
    return error.what();
  }
  return "(accepted)";
}

Demand expected_demand(const json& expect) {
  const std::map<std::string, std::int64_t> units = {{"Mi", kMi}, {"Gi", kGi}, {"Ti", kGi << 10}};
  const std::string memory = expect.value("memory", "0Mi");
  return {.gpus = expect.at("gpus"),
          .milli_cpus = expect.value("cpus", 0) * 1000,
          .memory_bytes = std::stoll(memory) * units.at(memory.substr(memory.size() - 2))};
}

TEST(ResourceSpec, PassesTheVectors) {
  std::ifstream file(SOURCE_DIR "/tests/vectors/resource_spec.jsonl");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    SCOPED_TRACE(line);
    const json vector = json::parse(line);
    const json spec = vector.value("resource_spec", json());
    const std::string site = vector.at("site");
    // FLARE runs those with a warning, though not as their author meant.
    if (vector.contains("error") || vector.contains("warning")) {
      EXPECT_THROW(resolve_resource_spec(spec, site), InvalidInput);
      continue;
    }
    ResolvedSpec resolved = resolve_resource_spec(spec, site);
    resolved.demand.gpu_memory_mib = 0;  // The vectors leave it out.
    EXPECT_EQ(resolved.demand, expected_demand(vector.at("expect")));
    EXPECT_THAT(resolved.warnings, IsEmpty());
  }
  EXPECT_EQ(count, 50);
}

TEST(ResourceSpec, RoundsGpuMemoryUpAndDropsItWithoutGpus) {
  const auto mib = [](int gpus, double gib) {
    const json spec = {{"a", {{"num_of_gpus", gpus}, {"mem_per_gpu_in_GiB", gib}}}};
    return resolve_resource_spec(spec, "a").demand.gpu_memory_mib;
  };
  EXPECT_EQ(mib(1, 16), 16384);
  EXPECT_EQ(mib(1, 0.1), 103);
  EXPECT_EQ(mib(0, 16), 0);
}

TEST(ResourceSpec, TakesTheDefaultAloneWithoutASite) {
  const auto resolved = worker(R"({"@default": {"num_of_gpus": 1}, "": {"num_of_gpus": 2}})", "");
  EXPECT_EQ(resolved.demand, Demand{.gpus = 1});
  EXPECT_THAT(resolved.warnings, IsEmpty());
}

TEST(ResourceSpec, LeavesCustomResourcesOfOtherSitesAlone) {
  EXPECT_EQ(worker(R"({"a": {"num_of_gpus": 1}, "b": {"license": 2}})").demand, Demand{.gpus = 1});
}

TEST(ResourceSpec, HonoursTheKubernetesLaunchersOwnFields) {
  EXPECT_EQ(worker(R"({"a": {"k8s": {"cpu": "500m", "memory": "2Gi"}}})").demand,
            (Demand{.milli_cpus = 500, .memory_bytes = 2 * kGi}));
  EXPECT_EQ(worker(R"({"a": {"k8s": {"cpu": "1.5"}}})").demand.milli_cpus, 1500);
  EXPECT_EQ(worker(R"({"a": {"k8s": {"cpu": 2}}})").demand.milli_cpus, 2000);
}

TEST(ResourceSpec, AcceptsValuesAtTheLimits) {
  EXPECT_EQ(worker(R"({"a": {"num_of_gpus": 4096, "num_of_cpus": 65536, "memory": "256Ti",
                             "mem_per_gpu_in_GiB": 65536}})")
                .demand,
            (Demand{4096, 65536000, kGi << 18, 65536 << 10}));
}

TEST(ResourceSpec, WarnsAboutEntriesThatDoNotApply) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"b": {}})", R"(none for site "a")"},
      {R"({"a": {"docker": {"shm_size": "1g"}}})", "docker is for another launcher"},
  };
  for (const auto& [spec, warning] : cases) {
    EXPECT_THAT(worker(spec).warnings, ElementsAre(HasSubstr(warning))) << spec;
  }
}

TEST(ResourceSpec, NamesTheFieldAndTheFix) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"A": {}})", R"(resource_spec["A"] is nearly the site's name, "a")"},
      {R"({"@default": {}, "a ": {}})", "spell the two alike"},
      {R"({"@Default": {}, "a": {}})", R"(did you mean "@default"?)"},
      {R"({"default": {"num_of_gpus": 2}})", R"(did you mean "@default"?)"},
      {R"({"a": {"docker": {"num_of_gpus": 2}}})", "docker is for another launcher"},
      {R"({"a": {"k8s": {}, "slurm": {"gpus_per_node": 2}}})", "slurm is for another launcher"},
      {R"({"a": {"num_gpus": 2}})", R"(did you mean "num_of_gpus"?)"},
      {R"({"a": {"cpus": 2}})", R"(did you mean "num_of_cpus"?)"},
      {R"({"@default": {"Memory": "1Gi"}})", R"(did you mean "memory"?)"},
      {R"({"a": {"process": {"mem_per_gpu": 2}}})", R"(did you mean "mem_per_gpu_in_GiB"?)"},
      {R"({"a": {"license": 2}})", "remove it, or use num_of_gpus, num_of_cpus"},
      {R"({"num_of_gpus": 1})", R"(put it under "@default")"},
      {R"({"b": {"num_of_gpus": 4097}})",
       R"(resource_spec["b"].num_of_gpus must be an integer from 0 to 4096, not 4097)"},
      {R"({"a": {"num_of_cpus": 18446744073709551615}})", "from 1 to 65536"},
      {R"({"a": {"memory": "8G"}})", R"(such as "8Gi", not "8G")"},
      {R"({"a": {"memory": "Gi"}})", "a whole number from 1"},
      {R"({"a": {"memory": "257Ti"}})", "at most 256Ti"},
      {R"({"a": {"memory": "99999999999999999999999Mi"}})", "at most 256Ti"},
      {R"({"a": {"num_of_gpus": 1, "mem_per_gpu_in_GiB": 1e300}})", "from 0 to 65536"},
      {R"({"a": {"k8s": 1}})", R"(resource_spec["a"].k8s must be an object)"},
      {R"({"a": {"k8s": {"cpu": "nan"}}})", "k8s.cpu must be a number of CPUs"},
      {R"({"a": {"k8s": {"ephemeral_storage": "1Gi"}}})", "cannot be enforced"},
      {R"({"@default": {"num_of_cpus": 1}, "a": {"k8s": {"cpu": 1}}})",
       "k8s.cpu conflicts with num_of_cpus"},
      {R"({"b": {"process": {"num_of_gpus": 1}, "docker": {"num_of_gpus": 2}}})",
       "docker.num_of_gpus conflicts"},
  };
  for (const auto& [spec, message] : cases) {
    EXPECT_THAT(refusal(json::parse(spec), resolve_resource_spec), HasSubstr(message)) << spec;
  }
}

TEST(ResourceSpec, QuotesLittleOfHugeInput) {
  const std::string huge(100000, 'x');
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  for (const std::string& spec :
       {R"({"a": {")" + huge + R"(": 1}})", R"({")" + huge + R"(": {"memory": ")" + huge + R"("}})",
        R"({"a": {"memory": )" + deep + "}}"}) {
    const std::string message = refusal(json::parse(spec), resolve_resource_spec);
    EXPECT_THAT(message, testing::StartsWith("resource_spec["));
    EXPECT_LT(message.size(), 300U);
  }
}

TEST(CoordinatorSpec, DefaultsFieldByField) {
  EXPECT_EQ(coordinator("null"), (Demand{.milli_cpus = 250, .memory_bytes = 512 * kMi}));
  EXPECT_EQ(coordinator(R"({"@default": {"memory": "1Gi", "num_of_gpus": 0}})"),
            (Demand{.milli_cpus = 250, .memory_bytes = kGi}));
}

TEST(CoordinatorSpec, RoundsFractionalCpusUpToAThousandth) {
  EXPECT_EQ(coordinator(R"({"a": {"num_of_cpus": 2.007}})").milli_cpus, 2007);
  EXPECT_EQ(coordinator(R"({"a": {"num_of_cpus": 0.0101}})").milli_cpus, 11);
  EXPECT_EQ(coordinator(R"({"a": {"num_of_cpus": 1e-12}})").milli_cpus, 1);
}

TEST(CoordinatorSpec, RefusesGpusAndZeroCpus) {
  EXPECT_THAT(refusal({{"a", {{"num_of_gpus", 1}}}}, resolve_coordinator_spec),
              HasSubstr("never gets a GPU"));
  EXPECT_THAT(refusal({{"a", {{"num_of_cpus", 0}}}}, resolve_coordinator_spec),
              HasSubstr(R"(cj_resource_spec["a"].num_of_cpus must be)"));
}

}  // namespace
}  // namespace taskworker::resource_spec_test
