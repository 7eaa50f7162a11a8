#include "cli/files/check.hpp"

#include <gmock/gmock.h>

namespace taskworker::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr char kManifest[] = R"(apiVersion: taskworker.dev/v1alpha1
kind: TaskWorker
metadata: {name: round-3}
spec:
  resource_spec:
    "@default": {num_of_gpus: 1, memory: 8Gi}
    hospital-a:
      num_of_gpus: 2
  retries: 2
  template:
    spec:
      containers:
      - name: worker
        image: trainer
        command: [train]
)";

std::vector<std::string> outcome_of(const std::string& text, const std::string& site = "") {
  const CheckReport report = check_file(text, {.site = site});
  std::vector<std::string> lines;
  for (const Finding& finding : report.findings) lines.push_back(finding.str("f"));
  for (const auto& [name, role, at, demand, nodes] : report.resolutions) {
    if (report.ok()) lines.push_back(role + "@" + at + "=" + std::to_string(demand.gpus));
  }
  return lines;
}

std::string manifest_with(const std::string& before, const std::string& after) {
  std::string text = kManifest;
  return text.replace(text.find(before), before.size(), after);
}

TEST(Check, ResolvesOneSiteOrAll) {
  EXPECT_THAT(outcome_of(kManifest, "hospital-a"), ElementsAre("Task@hospital-a=2"));
  EXPECT_THAT(outcome_of(kManifest, "bank"), ElementsAre("Task@bank=1"));
  EXPECT_THAT(outcome_of(kManifest), ElementsAre("Task@=1", "Task@hospital-a=2"));
}

TEST(Check, LetsATasksOwnSiteWinAsTheControllerDoes) {
  EXPECT_THAT(outcome_of(manifest_with("retries: 2", "site: hospital-a"), "bank"),
              ElementsAre(StartsWith("f:9: warning: spec.site"), "Task@hospital-a=2"));
}

TEST(Check, NamesTheLineTheFieldAndTheFix) {
  struct Case {
    const char* before;
    const char* after;
    const char* expected;
  };
  for (const auto& [before, after, expected] : std::vector<Case>{
           {"v1alpha1", "v1", "f:1: error: apiVersion must be taskworker.dev/v1alpha1"},
           {"TaskWorker", "Taskworker", "f:2: error: kind must be TaskWorker"},
           {"TaskWorker", "Job", "f:2: error: kind must be TaskWorker"},
           {"round-3", "Round_3", "f:3: error: metadata.name must be"},
           {"resource_spec", "resourceSpec", "f:5: error: spec has no field \"resourceSpec\"; did"},
           {"8Gi", "8GB", "f:6: error: resource_spec[\"@default\"].memory must be"},
           {"num_of_gpus: 2", "num_gpus: 2", "f:8: error: resource_spec[\"hospital-a\"] has the"},
           {"retries: 2", "retries: 101", "f:9: error: spec.retries must be at most 100"},
           {"retries: 2", "retries: '2'", "f:9: error: spec.retries must be a whole number"},
           {"retries: 2", "nodes: 65", "f:9: error: spec.nodes must be at most 64"},
           {"retries: 2", "role: task", "f:9: error: spec.role must be one of Task, "},
           {"retries: 2", "staging: {claimName: A}", "f:9: error: spec.staging.claimName must"},
           {"image", "imag", "f:14: error: spec.template.spec.containers[0] has no field \"imag\""},
           {"[train]", "[sleep, 5]", "f:15: error: spec.template.spec.containers[0].command[1]"},
           {"  command: [train]", "hostPID: true", "f:15: error: spec.template.spec.hostPID"}}) {
    EXPECT_THAT(outcome_of(manifest_with(before, after)), ElementsAre(StartsWith(expected)));
  }
}

TEST(Check, LooksIntoListsAndPastOtherKinds) {
  const std::string other = "{apiVersion: v1, kind: ConfigMap}";
  const std::string reservation =
      "{apiVersion: taskworker.dev/v1alpha1, kind: TaskWorker, metadata: {name: a},"
      " spec: {reservation: {seconds: 5}}}";
  EXPECT_THAT(outcome_of(other + "\n---\nkind: List\nitems: [" + reservation + "]"),
              ElementsAre("Task@=0"));
  EXPECT_THAT(outcome_of(other), ElementsAre(HasSubstr("no TaskWorker, GPUShare or")));
}

TEST(Check, CountsAGangsNodes) {
  EXPECT_EQ(check_file(manifest_with("retries: 2", "nodes: 4"), {}).resolutions.at(0).nodes, 4);
}

TEST(Check, ReadsAShareAndNamesItsMistakes) {
  const auto share = [](const std::string& kind, const std::string& name, const std::string& spec) {
    return "apiVersion: taskworker.dev/v1alpha1\nkind: " + kind + "\nmetadata: {name: " + name +
           "}\nspec: {" + spec + "}";
  };
  const CheckReport report = check_file(share("GPUShare", "lab", "limit: 0"), {});
  EXPECT_TRUE(report.ok());
  EXPECT_THAT(report.shares, ElementsAre(GpuShare{"lab", 0, 1}));

  for (const auto& [text, expected] :
       {std::pair{share("GpuShare", "lab", ""), "f:2: error: kind must be GPUShare"},
        std::pair{share("GPUShare", "a.b", ""), "f:3: error: metadata.name must"},
        std::pair{share("GPUShare", "lab", "weight: 0"),
                  "f:4: error: spec.weight must be at least"},
        std::pair{share("GPUShare", "lab", "limits: 2"), "f:4: error: spec has no field"}}) {
    EXPECT_THAT(outcome_of(text), ElementsAre(StartsWith(expected)));
  }
}

TEST(Check, HonoursOrRefusesTheAmountsOfALauncherSpec) {
  const auto job = [](const std::string& amounts) {
    return R"({"resource_spec": {"clinic": {"num_of_gpus": 1}},
               "launcher_spec": {"default": {"k8s": {"image": "trainer:1", )" +
           amounts + "}}}}";
  };
  const Demand demand =
      check_file(job(R"("cpu": "6", "memory": "48Gi")"), {}).resolutions.at(0).demand;
  EXPECT_EQ(demand,
            (Demand{.gpus = 1, .milli_cpus = 6000, .memory_bytes = std::int64_t{48} << 30}));
  EXPECT_THAT(outcome_of(job(R"("cpu_request": "1")")),
              testing::Contains(StartsWith("f:2: error: launcher_spec")));
}

TEST(Check, SaysHowToConvertHocon) {
  const CheckReport report =
      check_file("{\n  name = segment\n  resource_spec {}\n}", {}, "meta.conf");
  EXPECT_THAT(report.findings.at(0).message, HasSubstr("pyhocon -i meta.conf"));
}

TEST(Check, ResolvesAFlareJobAndItsCoordinator) {
  EXPECT_THAT(outcome_of(R"({"name": "j", "own_key": 1, "cj_resource_spec": {},
                             "resource_spec": {"a": {"num_of_gpus": 4}}})",
                         "a"),
              ElementsAre("Task@a=4", "Coordinator@a=0"));
  EXPECT_THAT(outcome_of("{\"deploy_map\": {},\n\"resource_specs\": {}}"),
              ElementsAre(StartsWith("f:2: error: nothing reads \"resource_specs\"")));
  EXPECT_THAT(outcome_of(R"({"format_version": 2})"), ElementsAre(HasSubstr("error: this has")));
}

}  // namespace
}  // namespace taskworker::cli
