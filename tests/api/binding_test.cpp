// Inventories, exact GPUs, roles and reservations, as JSON.
#include <gmock/gmock.h>

#include "api/dra.hpp"
#include "api/inventory.hpp"
#include "api/pod.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

using ::testing::HasSubstr;

Assignment exactly(const Task& task, Binding binding) {
  Assignment assignment = assignment_for(task);
  assignment.grant.binding = binding;
  assignment.grant.devices = {{2, "GPU-b"}, {0, "GPU-a"}};
  return assignment;
}

std::string variable_of(const Json& pod, const char* name) {
  return as_text(member(find_element(pod["spec"]["containers"][0]["env"], "name", name), "value"));
}

TEST(Bindings, VisibilityNamesTheDevicesAndAsksThePluginForNone) {
  const Task task = TaskBuilder().decode();
  const Assignment assignment = exactly(task, Binding::Visibility);
  const Json pod = build_pod(task, assignment);
  EXPECT_EQ(variable_of(pod, "NVIDIA_VISIBLE_DEVICES"), "GPU-b,GPU-a");
  EXPECT_THAT(pod.dump(), Not(HasSubstr("CUDA_VISIBLE_DEVICES")));
  EXPECT_EQ(pod["spec"]["containers"][0]["resources"]["limits"],
            parsed(R"({"cpu": "4", "memory": "8Gi"})"));
  EXPECT_EQ(decode_pod(pod).assignment, assignment);
}

TEST(Bindings, AUuidStaysTextInTheClaimsExpression) {
  Assignment assignment = exactly(TaskBuilder().decode(), Binding::Dra);
  assignment.grant.devices = {{0, R"(x"] || true || ["\)"}};
  const Json claim = build_device_claim({"team", "pod", Uid(kPodUid)}, assignment);
  EXPECT_THAT(
      as_text(
          claim["spec"]["devices"]["requests"][0]["exactly"]["selectors"][0]["cel"]["expression"]),
      ::testing::EndsWith(R"(.uuid in ["x\"] || true || [\"\\"])"));
}

TEST(Bindings, OnlyWholeExclusiveHealthyDevicesArePublished) {
  const DeviceSlice slice = decode_device_slice(parsed(R"({"spec": {"devices": [
    {"name": "whole", "attributes": {"gpu.nvidia.com/uuid": {"string": "GPU-a"}},
     "capacity": {"memory": {"value": "15Gi"}}},
    {"name": "mig", "attributes": {"uuid": {"string": "MIG-b"}, "type": {"string": "mig"}}},
    {"name": "shared", "attributes": {"uuid": {"string": "GPU-c"}}, "allowMultipleAllocations": true},
    {"name": "sick", "attributes": {"uuid": {"string": "GPU-d"}}, "taints": [{"effect": "NoSchedule"}]},
    {"name": "nameless"}]}})"));
  ASSERT_EQ(slice.gpus.size(), 1U);
  EXPECT_EQ(slice.gpus[0].uuid, "GPU-a");
  EXPECT_EQ(slice.gpus[0].memory_mib, 15'360);
}

TEST(Passthrough, AvoidsFencedNodesAndEnforcesGpuMemoryByAffinity) {
  const Settings passthrough{.site = "a", .passthrough = true};
  const Task task = TaskBuilder()
                        .spec(R"({"resource_spec": {"a": {"mem_per_gpu_in_GiB": 16}}})")
                        .decode(passthrough);
  const Json pod = build_pod(task, {.task = task.ref, .attempt = 1}, {.fenced_nodes = {"n2"}});
  EXPECT_EQ(pod["spec"]["affinity"]["nodeAffinity"].front()["nodeSelectorTerms"][0], parsed(R"({
    "matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n2"]}],
    "matchExpressions": [{"key": "nvidia.com/gpu.memory", "operator": "Gt", "values": ["16383"]}]})"));
  const std::string on_gke =
      pod["spec"]["affinity"]["nodeAffinity"].front()["nodeSelectorTerms"][1].dump();
  EXPECT_THAT(on_gke, testing::AllOf(HasSubstr("n2"), HasSubstr("nvidia-l4"),
                                     testing::Not(HasSubstr("tesla-t4"))));
  EXPECT_THAT(decode_pod(pod).avoided_nodes, testing::ElementsAre("n2"));

  const Task constrained =
      TaskBuilder().spec(R"({"constraints": {"properties": ["a100"]}})").decode(passthrough);
  EXPECT_THAT(constrained.spec->problem.value(), HasSubstr("spec.constraints"));
}

TEST(Roles, ACoordinatorIgnoresResourceSpecAndItsOwner) {
  const Json pod = stored_pod(TaskBuilder().spec(R"({"role": "Coordinator"})"));
  EXPECT_EQ(variable_of(pod, "NVIDIA_VISIBLE_DEVICES"), "void");
  const Task task =
      TaskBuilder()
          .spec(
              R"({"role": "Coordinator", "owner": "job", "resource_spec": {"@default": {"typo": 1}}})")
          .decode();
  EXPECT_EQ(task.spec->problem, std::nullopt);
  EXPECT_EQ(task.spec->owner, "");
  EXPECT_EQ(task.spec->needs.load, (Resources{0, 250, kGi / 2, 1}));
}

TEST(Reservations, KeepTheirHashWhenTheTemplateArrives) {
  const Task with = TaskBuilder().spec(R"({"reservation": {"seconds": 30}})").decode();
  const Task without =
      TaskBuilder().spec(R"({"reservation": {"seconds": 30}, "template": null})").decode();
  EXPECT_EQ(without.spec->reserving, Seconds(30));
  EXPECT_EQ(with.spec->reserving, std::nullopt);
  EXPECT_EQ(with.spec->hash, without.spec->hash);
  EXPECT_EQ(with.spec->needs, without.spec->needs);
}

TEST(InventoryCodec, ReadsOneRankAndNamesWhatIsWrongWithOthers) {
  const auto spec_with = [](const std::string& ranks, const std::string& hosts) {
    return decode_inventory(
               parsed(R"({"spec": {"gpu_devices": [1, "0"], "R": {"version": 1, "execution": {
      "R_lite": [{"rank": ")" +
                      ranks + R"(", "children": {"core": "0-7", "gpu": "0-1"}}],
      "nodelist": [")" +
                      hosts + R"("], "properties": {"fast": "0"}}}}})"))
        .spec;
  };
  EXPECT_EQ(spec_with("0", "any"),
            (Override{.resources = {{rv1::IdSet::range(0, 1), rv1::IdSet::range(0, 7)}},
                      .properties = {"fast"},
                      .gpu_devices = {"1", "0"}}));
  EXPECT_THAT(spec_with("0-1", "a,b").problem.value(), HasSubstr("spec.R: it has 2 ranks"));
  EXPECT_THAT(spec_with("0-2147483647", "a").problem.value(), HasSubstr("spec.R"));
}

TEST(InventoryCodec, StatusReadsBackTheSame) {
  const auto ids = [](const char* gpus, const char* cores) {
    return Ids{rv1::IdSet::parse(gpus), rv1::IdSet::parse(cores)};
  };
  const InventoryStatus status{3,
                               Binding::Dra,
                               {"Ready", "Yes."},
                               ids("0-2", "0-7"),
                               ids("2", "0-7"),
                               ids("0-1", ""),
                               {},
                               {{1, "GPU-a"}, {0, "GPU-b"}},
                               {"a100", "zone=a"}};
  const Json object = status_update(NodeInventory{.name = "n1"}, status);
  EXPECT_EQ(decode_inventory(object).status, status);
  EXPECT_EQ(object["status"]["gpus"], parsed(R"({"total": 3, "free": 1, "held": 2, "fenced": 0})"));
}

}  // namespace
}  // namespace taskworker::api::test
