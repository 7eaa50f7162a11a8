#include <gmock/gmock.h>

#include "api/limits.hpp"
#include "api/node.hpp"
#include "api/pod.hpp"
#include "api/volume.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

Pod patched_pod(std::string_view patch) {
  Json pod = stored_pod();
  pod.merge_patch(parsed(patch));
  return decode_pod(pod);
}

TEST(PodCodec, ReadsANewPod) {
  const Pod pod = patched_pod(R"({"status": {"phase": "Pending", "conditions":
      [{"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}]}})");
  EXPECT_EQ(pod.ref, (Ref{"team", "round-3-0f8fad5bd9cb-1", Uid(kPodUid)}));
  EXPECT_EQ(pod.version, 23U);
  EXPECT_EQ(pod.assignment, assignment_for(TaskBuilder().decode()));
  EXPECT_TRUE(pod.labelled && pod.has_finalizer && pod.gated);
  EXPECT_FALSE(pod.released || pod.terminal || pod.deletion || pod.bound_at || pod.unschedulable ||
               pod.sandbox_ready || pod.rejection || pod.disruption);
}

TEST(PodCodec, ReadsAnEvictedPod) {
  const Pod pod = patched_pod(R"({
    "metadata": {"deletionTimestamp": "1970-01-01T00:01:00Z", "deletionGracePeriodSeconds": 30,
                 "finalizers": ["a.org/x"], "labels": null},
    "spec": {"nodeName": "n1", "schedulingGates": [{"name": "a.org/x"}]},
    "status": {"phase": "Failed", "reason": "Evicted", "message": "low on disk", "conditions": [
      {"type": "PodScheduled", "status": "True", "lastTransitionTime": "1970-01-01T00:00:05Z"},
      {"type": "PodReadyToStartContainers", "status": "False"},
      {"type": "DisruptionTarget", "status": "True", "reason": "ByKubelet", "message": "disk"}]}})");
  EXPECT_FALSE(pod.labelled || pod.has_finalizer || pod.gated);
  ASSERT_TRUE(pod.deletion);
  EXPECT_EQ(pod.deletion->deadline, Time(Seconds(60)));
  EXPECT_EQ(pod.deletion->grace, Seconds(30));
  EXPECT_EQ(pod.node, "n1");
  EXPECT_EQ(pod.bound_at, Time(Seconds(5)));
  EXPECT_TRUE(pod.terminal);
  EXPECT_EQ(pod.sandbox_ready, false);
  EXPECT_EQ(pod.rejection, (Explanation{"Evicted", "low on disk"}));
  EXPECT_EQ(pod.disruption, (Explanation{"ByKubelet", "disk"}));
}

TEST(PodCodec, TakesNoUnknownConditionForAnAnswer) {
  const Pod pod = patched_pod(R"({"status": {"conditions": [
      {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "full"},
      {"type": "PodReadyToStartContainers", "status": "Unknown"},
      {"type": "DisruptionTarget", "status": "False"}]}})");
  EXPECT_EQ(pod.unschedulable, "full");
  EXPECT_FALSE(pod.sandbox_ready || pod.disruption);
}

TEST(PodCodec, ReadsEveryKindOfContainerButNoLogs) {
  Json object = stored_pod();
  Json& containers = object["spec"]["containers"];
  containers.insert(containers.begin(), parsed(R"({"name": "injected"})"));
  object["status"] = parsed(R"({
    "initContainerStatuses": [{"name": "init", "state": {"running": {}}}],
    "containerStatuses": [
      {"name": "injected", "state": {"waiting": {"reason": "ErrImagePull", "message": "no image"}}},
      {"name": "worker", "state": {"terminated": {"exitCode": 137, "signal": 9, "reason": "Error",
         "message": "secret", "startedAt": "1970-01-01T00:00:00Z",
         "finishedAt": "1970-01-01T00:00:09Z"}}}],
    "ephemeralContainerStatuses": [
      {"name": "debug", "state": {"running": {"startedAt": "1970-01-01T00:00:07Z"}}}]})");

  using enum Container::Kind;
  using enum Container::State;
  using std::nullopt;
  using testing::FieldsAre;
  const RunnerReport none;
  EXPECT_THAT(decode_pod(object).containers,
              testing::ElementsAre(
                  FieldsAre("init", Init, Running, "", "", 0, 0, nullopt, nullopt, false, none),
                  FieldsAre("injected", Main, Waiting, "ErrImagePull", "no image", 0, 0, nullopt,
                            nullopt, false, none),
                  FieldsAre("worker", Main, Terminated, "Error", "", 137, 9, nullopt,
                            Time(Seconds(9)), false, none),
                  FieldsAre("debug", Ephemeral, Running, "", "", 0, 0, Time(Seconds(7)), nullopt,
                            false, none)));
}

TEST(PodCodec, OnlyNamesTheTaskIfTheAssignmentIsDamaged) {
  Json pod = stored_pod();
  Json& annotation = pod["metadata"]["annotations"][kAssignmentAnnotation];
  const Json intact = parsed(as_text(annotation));
  std::vector<Json> damaged{nullptr, "", "{", "[]", std::string(50'000, '[')};
  for (const Json& damage :
       std::vector<Json>{parsed(R"({"attempt": 0})"), parsed(R"({"attempt": 99999999999})"),
                         parsed(R"({"task": {"uid": null}})"), parsed(R"({"gpus": "3-1"})"),
                         parsed(R"({"rank": -1})"), parsed(R"({"node": "n[1]"})"),
                         parsed(R"({"requests": {"gpus": 9007199254740992}})"),
                         Json{{"owner", std::string(kMaxName + 1, 'x')}}}) {
    Json edited = intact;
    edited.merge_patch(damage);
    damaged.emplace_back(edited.dump());
  }
  for (const Json& text : damaged) {
    annotation = text;
    EXPECT_EQ(decode_pod(pod).assignment, (Assignment{.task = {"team", "round-3", Uid(kTaskUid)}}))
        << as_text(text).substr(0, 400);
  }
}

TEST(PodCodec, ACopyIsNeitherReleasedNorInAnotherNamespace) {
  Json object = stored_pod();
  object["metadata"]["annotations"].update(
      encode_patch(decode_pod(object), patch::Release{})["metadata"]["annotations"]);
  EXPECT_TRUE(decode_pod(object).released);

  object["metadata"].update(parsed(R"({"uid": "another", "namespace": "elsewhere"})"));
  EXPECT_FALSE(decode_pod(object).released);
  EXPECT_EQ(decode_pod(object).assignment->task.ns, "elsewhere");
}

TEST(PodCodec, APodOnAnotherNodeThanItClaimsHoldsNothing) {
  EXPECT_EQ(patched_pod(R"({"spec": {"nodeName": "n1"}})").assignment->grant.node, "n1");
  EXPECT_EQ(patched_pod(R"({"spec": {"nodeName": "n2"}})").assignment->grant, Grant{});
}

TEST(PodCodec, KnowsWhenTheKubeletHasOverwrittenTheTimeOfADeletion) {
  const auto restamped = [](const Json& observed, const char* sandbox_gone_at) {
    Json pod = stored_pod();
    pod["metadata"].update(parsed(R"({"generation": 3, "deletionGracePeriodSeconds": 0,
                                      "deletionTimestamp": "2001-09-09T01:00:30Z"})"));
    pod["status"] = {{"phase", "Succeeded"}, {"observedGeneration", observed}};
    pod["status"]["conditions"].push_back({{"type", "PodReadyToStartContainers"},
                                           {"status", "False"},
                                           {"lastTransitionTime", sandbox_gone_at}});
    return decode_pod(pod).deletion.value().restamped;
  };
  EXPECT_TRUE(restamped(3, "2001-09-09T01:00:00Z"));
  EXPECT_FALSE(restamped(2, "2001-09-09T01:00:29Z"));
  EXPECT_TRUE(restamped(nullptr, "2001-09-09T01:00:29Z"));
  EXPECT_FALSE(restamped(nullptr, "2001-09-09T01:00:00Z"));
}

TEST(NeighbourCodec, CountsAsTheSchedulerDoes) {
  const auto cpus = [](int count, const char* restart = "") {
    Json container{{"name", "c"}, {"restartPolicy", restart}};
    container["resources"]["requests"]["cpu"] = count;
    return container;
  };
  struct Case {
    Json::array_t init;
    const char* patch;
    std::int64_t milli_cpus;
  };
  for (
      const auto& [init, patch, milli_cpus] : std::vector<Case>{
          {{}, "{}", 3000},
          {{cpus(2), cpus(5)}, "{}", 5000},
          {{cpus(1, "Always")}, "{}", 4000},
          {{cpus(1, "Always"), cpus(5)}, "{}", 6000},
          {{cpus(5), cpus(1, "Always")}, "{}", 5000},
          {{}, R"({"spec": {"overhead": {"cpu": "250m"}}})", 3250},
          {{},
           R"({"spec": {"resources": {"requests": {"cpu": 8}}, "overhead": {"cpu": 1}}})",
           9000},
          {{}, R"({"spec": {"resources": {"limits": {"cpu": 8}}}})", 3000},
          {{}, R"({"spec": {"resources": {"limits": {"cpu": 8}}, "containers": [{}]}})", 8000},
          {{},
           R"({"status": {"containerStatuses": [{"name": "c", "allocatedResources": {"cpu": 4}}]}})",
           8000},
          {{cpus(1, "Always")}, R"({"spec": {"overhead": {"cpu": "9Ei"}}})", kMaxAmount},
      }) {
    Json pod = parsed(R"({"metadata": {"uid": "u"}, "spec": {"nodeName": "n1"}})");
    pod["spec"]["containers"] = Json::array({cpus(1), cpus(2)});
    pod["spec"]["initContainers"] = init;
    pod.merge_patch(parsed(patch));
    EXPECT_EQ(decode_neighbour(pod, kDefaultGpuResource),
              (Neighbour{Uid("u"), "n1", {.milli_cpus = milli_cpus, .pods = 1}}))
        << pod;
  }
}

TEST(NodeCodec, ReadsWhatPlacementAndProofNeed) {
  const Node node = decode_node(parsed(R"({
    "metadata": {"name": "n1", "resourceVersion": "8", "labels": {"zone": "a"}},
    "spec": {"unschedulable": true, "taints": [{"key": "k", "value": "v", "effect": "NoExecute"}]},
    "status": {"nodeInfo": {"systemUUID": "s", "bootID": "b"},
      "conditions": [{"type": "DiskPressure", "status": "False"}, {"type": "Ready", "status": "True"}],
      "allocatable": {"amd.com/gpu": "4", "nvidia.com/gpu": "1", "cpu": "7500m",
                      "memory": "1048576Ki", "pods": "110"}}})"),
                                "amd.com/gpu");
  EXPECT_EQ(node.name, "n1");
  EXPECT_EQ(node.machine, (Machine{"s", "b", 8}));
  EXPECT_TRUE(node.ready && node.cordoned);
  EXPECT_EQ(node.labels, (Labels{{"zone", "a"}}));
  EXPECT_EQ(node.taints, (std::vector<Taint>{{"k", "v", "NoExecute"}}));
  EXPECT_EQ(node.allocatable, (Resources{4, 7500, kGi, 110, {{"nvidia.com/gpu", 1}}}));
  EXPECT_FALSE(decode_node(Json::object(), kDefaultGpuResource).ready);
}

TEST(NodeCodec, ExpectsAnAgentOnAReadyNodeThatListsPermitsEvenIfNone) {
  const auto due_since = [](const char* ready, const char* resource) {
    Json node;
    node["status"]["capacity"][resource] = "0";
    node["status"]["conditions"].push_back(
        {{"type", "Ready"}, {"status", ready}, {"lastTransitionTime", "2001-09-09T01:46:40Z"}});
    return decode_node(node, kDefaultGpuResource).agent_due_since;
  };
  EXPECT_EQ(due_since("True", kPermitResource), Time(Seconds(1'000'000'000)));
  EXPECT_FALSE(due_since("Unknown", kPermitResource));
  EXPECT_FALSE(due_since("True", "cpu"));
}

TEST(VolumeCodec, ReadsBindingAndTopology) {
  EXPECT_THAT(decode_volume_claim(parsed(R"({"metadata": {"namespace": "team", "name": "data"},
                                             "spec": {"volumeName": "disk"}})")),
              testing::FieldsAre("team", "data", "disk", 0U, testing::IsEmpty(), false, ""));
  const Volume volume = decode_volume(parsed(R"({"metadata": {"name": "disk"}, "spec":
      {"nodeAffinity": {"required": {"nodeSelectorTerms":
        [{"matchExpressions": [{"key": "rack", "operator": "Gt", "values": ["3"]}]}]}}}})"));
  EXPECT_EQ(volume.name, "disk");
  EXPECT_EQ(volume.reachable_from.at(0).labels.at(0),
            (Requirement{"rack", Requirement::Operator::Gt, {"3"}}));
  EXPECT_TRUE(decode_volume(parsed(R"({"spec": {}})")).reachable_from.empty());
}

}  // namespace
}  // namespace taskworker::api::test
