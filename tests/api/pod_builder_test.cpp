#include <gmock/gmock.h>

#include "api/pod_load.hpp"
#include "api/scheduling.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

TEST(PodBuilder, BuildsAGatedPinnedPod) {
  Json pod = stored_pod(TaskBuilder()
                            .pod_template(R"({"metadata": {"labels": {"app": "fl"}}})")
                            .pod(R"({"schedulingGates": [{"name": "a.org/quota"}]})"));
  Json& annotations = pod["metadata"]["annotations"];
  annotations[kAssignmentAnnotation] = parsed(as_text(annotations[kAssignmentAnnotation]));
  EXPECT_EQ(pod, parsed(R"({
    "apiVersion": "v1", "kind": "Pod",
    "metadata": {
      "namespace": "team", "name": "round-3-0f8fad5bd9cb-1",
      "uid": "7c9e6679-7425-40de-944b-e07fc1f90ae7", "resourceVersion": "23",
      "labels": {"app": "fl", "taskworker.dev/task": "round-3",
                 "taskworker.dev/task-uid": "0f8fad5b-d9cb-469f-a165-70867728950e"},
      "annotations": {
        "kubectl.kubernetes.io/default-container": "worker",
        "karpenter.sh/do-not-disrupt": "true",
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "taskworker.dev/assignment": {
          "task": {"name": "round-3", "uid": "0f8fad5b-d9cb-469f-a165-70867728950e"},
          "attempt": 1, "owner": "fedavg", "node": "n1", "rank": 3, "gpus": "0,2", "cores": "4-7",
          "requests": {"gpus": 2, "milliCPU": 4000, "memoryBytes": 8589934592, "pods": 1},
          "systemUUID": "system", "bootID": "boot", "nodeResourceVersion": "9"}},
      "finalizers": ["taskworker.dev/settlement"],
      "ownerReferences": [{"apiVersion": "taskworker.dev/v1alpha1", "kind": "TaskWorker",
        "name": "round-3", "uid": "0f8fad5b-d9cb-469f-a165-70867728950e", "controller": true}]},
    "spec": {
      "restartPolicy": "Never",
      "schedulingGates": [{"name": "a.org/quota"}, {"name": "taskworker.dev/settlement"}],
      "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}],
      "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {
        "nodeSelectorTerms": [
          {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}]}}},
      "volumes": [{"name": "taskworker-shm", "emptyDir": {"medium": "Memory"}}],
      "containers": [{
        "name": "worker", "image": "trainer:1",
        "volumeMounts": [{"name": "taskworker-shm", "mountPath": "/dev/shm"}],
        "env": [{"name": "TASKWORKER_NAME", "value": "round-3"},
                {"name": "TASKWORKER_ATTEMPT", "value": "1"}],
        "resources": {"limits": {"nvidia.com/gpu": "2", "cpu": "4", "memory": "8Gi"},
                      "requests": {"nvidia.com/gpu": "2", "cpu": "4", "memory": "8Gi"}}}]}})"));
}

TEST(PodBuilder, MasksEveryContainerWithoutAGrant) {
  const Json mask = parsed(R"([{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"},
                               {"name": "CUDA_VISIBLE_DEVICES", "value": ""}])");
  Json spec = stored_pod(TaskBuilder().init("{}").helper(
      R"({"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]})"))["spec"];
  EXPECT_EQ(spec["containers"][1]["env"], mask);
  EXPECT_EQ(spec["initContainers"][0]["env"], mask);

  spec = stored_pod(TaskBuilder().cpu_only())["spec"];
  EXPECT_THAT(spec["containers"][0]["env"].get<Json::array_t>(),
              testing::IsSupersetOf(mask.get<Json::array_t>()));
  EXPECT_FALSE(spec.contains("tolerations") || spec["containers"][0].contains("resources"));
}

TEST(PodBuilder, PinsEachOfTheUsersTerms) {
  TaskBuilder builder;
  builder.pod(R"({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
      {"nodeSelectorTerms": [
        {"matchExpressions": [{"key": "zone", "operator": "Exists"}]},
        {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["n2"]}]},
        {}]}}}})");
  using enum Requirement::Operator;
  const Requirement pin{"metadata.name", In, {"n1"}};
  const Json pod = stored_pod(builder);
  EXPECT_EQ(read_node_selectors(Field(pod["spec"], "spec")).at(0).terms,
            (std::vector<SelectorTerm>{{.labels = {{"zone", Exists}}, .names = {pin}},
                                       {.names = {{"metadata.name", NotIn, {"n2"}}, pin}},
                                       {}}));
}

TEST(PodBuilder, DoesNotPinWithoutANode) {
  const Task task = TaskBuilder().decode();
  EXPECT_FALSE(build_pod(task, {.task = task.ref})["spec"].contains("affinity"));
}

TEST(PodBuilder, NeedsMirrorThePod) {
  const Task task =
      TaskBuilder()
          .helper(R"({"resources": {"limits": {"cpu": "250m"}}})")
          .pod(R"({"nodeSelector": {"zone": "a"}, "tolerations": [{"key": "spot", "value": "yes"}],
                   "volumes": [{"emptyDir": {}}, {"persistentVolumeClaim": {"claimName": "data"}}]})")
          .decode({.gpu_resource = "amd.com/gpu"});
  const SchedulingSpec& needs = task.spec->needs;
  EXPECT_EQ(needs.load, (Resources{2, 4250, 8 * kGi, 1}));
  EXPECT_EQ(needs.load, pod_load(build_pod(task, assignment_for(task)), "amd.com/gpu"));
  EXPECT_EQ(needs.tolerations, (std::vector<Toleration>{{"spot", false, "yes", ""},
                                                        {"amd.com/gpu", true, "", "NoSchedule"}}));
  EXPECT_EQ(needs.selectors.at(0).terms.at(0).labels.at(0),
            (Requirement{"zone", Requirement::Operator::In, {"a"}}));
  EXPECT_THAT(task.spec->volume_claims, testing::ElementsAre("data"));
}

TEST(PodBuilder, MakesValidNamesFromAnyTaskName) {
  const std::string stem(38, 'a');
  const Ref task{"team", stem + "." + std::string(23, 'b') + "-c", Uid(kTaskUid)};
  EXPECT_EQ(pod_name(task, 7), stem + "-0f8fad5bd9cb-7");
  EXPECT_EQ(pod_name({"team", "v1.2", task.uid}, 7), "v1-2-0f8fad5bd9cb-7");
  EXPECT_EQ(pod_name({"team", std::string(253, 'a'), task.uid}, INT_MAX).size(), 63U);

  TaskBuilder builder;
  builder.json["metadata"]["name"] = task.name;
  EXPECT_EQ(stored_pod(builder)["metadata"]["labels"][kTaskLabel], task.name.substr(0, 62));
}

}  // namespace
}  // namespace taskworker::api::test
