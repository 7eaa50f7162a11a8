#include <gmock/gmock.h>

#include <fstream>

#include "api/limits.hpp"
#include "api/spec.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

using testing::HasSubstr;
using testing::Optional;
using testing::StartsWith;

TEST(TaskCodec, ReadsMetadataAndSpec) {
  const Task task = TaskBuilder()
                        .metadata(R"({"finalizers": ["a.org/x", "taskworker.dev/settlement"],
                                      "deletionTimestamp": "2001-09-09T01:46:41Z"})")
                        .spec(R"({"owner": "job", "retries": 2, "priority": -5, "cancel": true,
                                  "ttlSecondsAfterFinished": 0,
                                  "timeouts": {"queueSeconds": 1, "runSeconds": 3}})")
                        .decode();
  EXPECT_EQ(task.ref, (Ref{"team", "round-3", Uid(kTaskUid)}));
  EXPECT_EQ(task.version, 17U);
  EXPECT_EQ(task.created_at, Time(Seconds(1'000'000'000)));
  EXPECT_TRUE(task.deleting && task.has_finalizer && task.cancel);
  EXPECT_THAT(task.other_finalizers, testing::ElementsAre("a.org/x"));
  EXPECT_EQ(task.priority, -5);
  EXPECT_EQ(task.ttl, Seconds(0));
  EXPECT_EQ(task.status, TaskStatus{});
  EXPECT_EQ(task.spec->owner, "job");
  EXPECT_EQ(task.spec->retries, 2);
  EXPECT_EQ(task.spec->timeouts.queue, Seconds(1));
  EXPECT_EQ(task.spec->timeouts.start, std::nullopt);
  EXPECT_EQ(task.spec->timeouts.run, Seconds(3));
  EXPECT_EQ(task.spec->needs.load, (Resources{2, 4000, 8 * kGi, 1}));
}

TEST(TaskCodec, KeepsTheSequenceButNotOnACopy) {
  TaskBuilder builder;
  Task seen = builder.decode();
  EXPECT_FALSE(seen.sequence_stored);
  seen.sequence = 12;
  builder.json.merge_patch(add_finalizer_patch(seen, {}));

  const Task has_finalizer = builder.decode();
  EXPECT_TRUE(has_finalizer.has_finalizer && has_finalizer.sequence_stored);
  EXPECT_EQ(has_finalizer.sequence, 12U);

  const Task copy = builder.metadata(R"({"uid": "another"})").decode();
  EXPECT_FALSE(copy.sequence_stored);
  EXPECT_EQ(copy.sequence, 0U);
}

TaskBuilder first_seen_under(const Settings& settings, TaskBuilder builder = {}) {
  builder.json.merge_patch(add_finalizer_patch(builder.decode(settings), settings));
  return builder;
}

TEST(TaskCodec, ACopyIsRestoredUnlessItWasRenamedOrEdited) {
  TaskBuilder copy = first_seen_under({});
  EXPECT_FALSE(copy.decode().restored);
  EXPECT_TRUE(copy.metadata(R"({"uid": "another"})").decode().restored);
  EXPECT_FALSE(TaskBuilder(copy).metadata(R"({"name": "round-4"})").decode().restored);
  EXPECT_FALSE(TaskBuilder(copy).spec(R"({"retries": 1})").decode().restored);
  copy.json["metadata"]["annotations"].erase(kFirstSeenAnnotation);
  EXPECT_TRUE(copy.decode().restored) << "with only the sequence to go by";
}

TEST(TaskCodec, KeepsItsMeaningUnderOtherFlags) {
  TaskBuilder gang;
  gang.spec(R"({"nodes": 2, "resource_spec": {"a": {"num_of_gpus": 3}}})");
  const TaskBuilder seen = first_seen_under({.site = "a"}, gang);
  for (const auto& [settings, missing] : std::vector<std::pair<Settings, const char*>>{
           {{}, "nothing"},
           {{.site = "b"}, "nothing"},
           {{.gpu_resource = "amd.com/gpu"}, "--gpu-resource"},
           {{.passthrough = true}, "--admission"},
       }) {
    const Task task = seen.decode(settings);
    EXPECT_EQ(task.spec->problem, std::nullopt);
    EXPECT_THAT(task.spec->missing.value_or("nothing"), HasSubstr(missing));
    EXPECT_EQ(task.spec->needs.demand.gpus, 3);
    EXPECT_EQ(task.spec->needs.nodes, 2);
  }
  EXPECT_THAT(gang.decode({.passthrough = true}).spec->problem, Optional(HasSubstr("spec.nodes")));
}

TEST(TaskCodec, RefusesEntriesForSitesWhereNoSiteIsSet) {
  TaskBuilder builder;
  builder.spec(R"({"resource_spec": {"@default": null, "a": {"num_of_gpus": 3}}})");
  EXPECT_THAT(builder.decode().spec->problem, Optional(HasSubstr("set spec.site")));
}

TEST(TaskCodec, PrefersItsOwnSiteToTheControllers) {
  TaskBuilder builder;
  builder.spec(R"({"resource_spec": {"a": {"num_of_gpus": 3}, "b": {"num_of_gpus": 4}}})");
  EXPECT_EQ(builder.decode().spec->needs.demand.gpus, 2);
  EXPECT_EQ(builder.decode({.site = "a"}).spec->needs.demand.gpus, 3);
  EXPECT_EQ(builder.spec(R"({"site": "b"})").decode({.site = "a"}).spec->needs.demand.gpus, 4);
}

TEST(TaskCodec, AgreesWithEveryResourceSpecVector) {
  std::ifstream vectors(SOURCE_DIR "/tests/vectors/resource_spec.jsonl");
  ASSERT_TRUE(vectors.is_open());
  for (std::string line; std::getline(vectors, line);) {
    const Json vector = parsed(line);
    TaskBuilder builder;
    builder.json["spec"]["resource_spec"] = member(vector, "resource_spec");
    const Task task = builder.decode({.site = vector["site"]});
    const bool refused = vector.contains("error") || vector.contains("warning");
    EXPECT_EQ(task.spec->problem.has_value(), refused) << line;
    EXPECT_EQ(task.spec->needs.load.gpus, refused ? 0 : as_int(member(vector, "expect", "gpus")))
        << line;
  }
}

TEST(TaskCodec, SeesANullThatKubectlApplyDropped) {
  TaskBuilder builder;
  Json written = builder.json;
  written["spec"]["resource_spec"]["a"]["num_of_gpus"] = nullptr;
  builder.json["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
      written.dump();
  EXPECT_EQ(builder.decode().spec->problem, std::nullopt) << "the annotation is of another spec";

  builder.spec(R"({"resource_spec": {"a": {}}})");
  EXPECT_THAT(builder.decode().spec->problem,
              Optional(AllOf(HasSubstr("num_of_gpus"), HasSubstr("null"))));
}

TEST(SpecHash, NeverChanges) {
  // printf '{"owner":"é","retries":1,"template":{"a":[0.5,null],"b":true}}' | sha256sum
  EXPECT_EQ(spec_hash(parsed(R"({"template": {"b": true, "a": [0.5, null]}, "retries": 1,
                                 "owner": "\u00e9", "cancel": true, "priority": 3, "receipt": {},
                                 "ttlSecondsAfterFinished": 9})")),
            "6597c9f8c458b51d35be9801e51849a1");
}

TEST(SpecHash, IgnoresFieldsThatALaterVersionFillsIn) {
  EXPECT_EQ(spec_hash(parsed(R"({"timeouts": {"runSeconds": 1, "later": 2}, "later": true})")),
            spec_hash(parsed(R"({"timeouts": {"runSeconds": 1}})")));
}

TEST(TemplateChecks, NameTheFieldAndTheFix) {
  const auto task = [] { return TaskBuilder(); };
  const std::vector<std::pair<TaskBuilder, std::string>> cases{
      {task().pod_template(R"({"containers": []})"), "containers"},
      {task().pod_template(R"({"spec": 3})"), "spec"},
      {task().pod_template(R"({"metadata": {"namespace": "x"}})"), "metadata.namespace"},
      {task().pod_template(R"({"metadata": {"finalizers": ["x"]}})"), "metadata.finalizers"},
      {task().pod_template(R"({"metadata": {"labels": {"round": 3}}})"), "metadata.labels.round"},
      {task().pod_template(R"({"metadata": {"labels": {"taskworker.dev/task": "x"}}})"),
       "metadata.labels.taskworker.dev/task"},
      {task().pod_template(R"({"metadata": {"annotations": {"taskworker.dev/settled": ""}}})"),
       "metadata.annotations.taskworker.dev/settled"},
      {task().pod(R"({"containers": []})"), "spec.containers"},
      {task().pod(R"({"initContainers": [null]})"), "spec.initContainers[0].name"},
      {task().pod(R"({"hostPID": true})"), "spec.hostPID"},
      {task().pod(R"({"hostPID": "false"})"), "spec.hostPID"},
      {task().pod(R"({"nodeName": "n1"})"), "spec.nodeName"},
      {task().pod(R"({"restartPolicy": "OnFailure"})"), "spec.restartPolicy"},
      {task().pod(R"({"resourceClaims": [{"name": "gpu"}]})"), "spec.resourceClaims[0]"},
      {task().pod(R"({"schedulingGates": [{"name": "taskworker.dev/settlement"}]})"),
       "spec.schedulingGates[0].name"},
      {task().pod(R"({"tolerations": {}})"), "spec.tolerations"},
      {task().pod(R"({"tolerations": [{"operator": "In"}]})"), "spec.tolerations[0].operator"},
      {task().pod(R"({"nodeSelector": {"spot": true}})"), "spec.nodeSelector.spot"},
      {task().pod(R"({"affinity": {"nodeAffinity":
                       {"requiredDuringSchedulingIgnoredDuringExecution": {}}}})"),
       "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution."
       "nodeSelectorTerms"},
      {task().worker(R"({"securityContext": {"privileged": true}})"),
       "spec.containers[0].securityContext.privileged"},
      {task().init(R"({"securityContext": {"privileged": true}})"),
       "spec.initContainers[0].securityContext.privileged"},
      {task().worker(R"({"restartPolicy": "Always"})"), "spec.containers[0].restartPolicy"},
      {task().init(R"({"restartPolicy": "OnFailure"})"), "spec.initContainers[0].restartPolicy"},
      {task().worker(R"({"restartPolicy": "Never", "restartPolicyRules": [{}]})"),
       "spec.containers[0].restartPolicyRules"},
      {task().worker(R"({"resources": {"limits": {"nvidia.com/gpu": 1}}})"),
       "spec.containers[0].resources.limits.nvidia.com/gpu"},
      {task().cpu_only().worker(R"({"resources": {"requests": {"nvidia.com/gpu": 1}}})"),
       "spec.containers[0].resources.requests.nvidia.com/gpu"},
      {task()
           .spec(R"({"workerContainer": "worker"})")
           .helper(R"({"resources": {"limits": {"nvidia.com/gpu": 2}}})"),
       "spec.containers[1].resources.limits.nvidia.com/gpu"},
      {task().worker(R"({"resources": {"limits": {"nvidia.com/mig-1g.5gb": 1}}})"),
       "spec.containers[0].resources.limits.nvidia.com/mig-1g.5gb"},
      {task().init(R"({"resources": {"limits": {"amd.com/gpu": 1}}})"),
       "spec.initContainers[0].resources.limits.amd.com/gpu"},
      {task().worker(R"({"resources": {"requests": {"cpu": "500m"}}})"),
       "spec.containers[0].resources.requests.cpu"},
      {task().worker(R"({"resources": {"limits": {"memory": "8G"}}})"),
       "spec.containers[0].resources.limits.memory"},
      {task().helper(R"({"resources": {"limits": {"memory": "8GB"}}})"),
       "spec.containers[1].resources.limits.memory"},
      {task().worker(R"({"livenessProbe": {}})"), "spec.containers[0].livenessProbe"},
      {task().worker(R"({"startupProbe": {}})"), "spec.containers[0].startupProbe"},
      {task().init(R"({"volumeMounts": [{"name": "taskworker-env-guard"}]})"),
       "spec.initContainers[0].volumeMounts[0].name"},
      {task().worker(R"({"env": {"A": "1"}})"), "spec.containers[0].env"},
      {task().worker(R"({"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]})"),
       "spec.containers[0].env[0]"},
      {task().helper(R"({"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]})"),
       "spec.containers[1].env[0]"},
      {task().cpu_only().worker(R"({"env": [{"name": "CUDA_VISIBLE_DEVICES", "valueFrom": {}}]})"),
       "spec.containers[0].env[0]"},
      {task().worker(R"({"env": [{"name": "TASKWORKER_ATTEMPT"}]})"), "spec.containers[0].env[0]"},
  };
  for (const auto& [builder, path] : cases) {
    EXPECT_THAT(builder.decode().spec->problem,
                Optional(AllOf(StartsWith("spec.template." + path + ": "), HasSubstr("; "))));
  }
}

TEST(TemplateChecks, AcceptWhatAgreesWithTheGrant) {
  const auto task = [] { return TaskBuilder(); };
  for (const TaskBuilder& builder : std::vector<TaskBuilder>{
           task().pod(R"({"hostPID": false, "nodeName": "", "restartPolicy": "Never"})"),
           task().init(R"({"restartPolicy": "Always"})"),
           task().worker(R"({"resources": {"limits":
               {"nvidia.com/gpu": "2", "cpu": "4000m", "memory": "8192Mi", "rdma/hca": 1}}})"),
           task().cpu_only().worker(R"({"resources": {"requests": {"cpu": 0.5}}})"),
           task().helper(R"({"resources": {"limits": {"nvidia.com/gpu": 0, "cpu": 1}}})"),
           task().worker(R"({"env": [{"name": "CUDA_VISIBLE_DEVICES", "value": "1,0"}]})"),
           task().helper(R"({"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]})"),
       }) {
    EXPECT_EQ(builder.decode().spec->problem, std::nullopt) << builder.json;
  }
}

TEST(TemplateChecks, RefuseWhatIsTooLargeOrTooDeep) {
  TaskBuilder large;
  large.json["spec"]["template"]["spec"]["hostname"] = std::string(kMaxTemplateBytes, 'x');
  EXPECT_THAT(large.decode().spec->problem, Optional(HasSubstr("256 KiB")));

  TaskBuilder deep;
  deep.json["spec"]["template"]["spec"]["x"] =
      parsed(std::string(1000, '[') + std::string(1000, ']'));
  EXPECT_THAT(deep.decode().spec->problem, Optional(HasSubstr("64 deep")));
}

// Puts a value of every type in every place of a template that has all that we read.
TEST(TemplateChecks, LeaveNoWrongTypeForTheBuilder) {
  TaskBuilder full;
  full.pod_template(R"({"metadata": {"labels": {"a": "b"}, "annotations": {"a": "b"}}})")
      .worker(R"({"env": [{"name": "A"}], "command": ["a"], "envFrom": [{}],
                  "lifecycle": {"preStop": {"sleep": {"seconds": 9}}}, "volumeMounts": [{"mountPath": "/a"}],
                  "resources": {"limits": {"cpu": 4}, "requests": {}, "claims": [{}]}})")
      .init(R"({"env": [{"name": "A"}], "securityContext": {"privileged": false}})")
      .pod(R"({"resourceClaims": [], "securityContext": {"runAsUser": 0},
               "tolerations": [{"key": "a"}], "schedulingGates": [{"name": "a"}],
               "volumes": [{"persistentVolumeClaim": {"claimName": "a"}}],
               "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
                 {"nodeSelectorTerms": [{"matchExpressions": [{"operator": "Exists"}],
                    "matchFields": [{"operator": "In", "values": ["a"]}]}]}}}})")
      .spec(R"({"owner": "job", "nodes": 2, "staging": {"claimName": "a"}})");
  const Settings settings{.runner_image = "runner:1"};
  ASSERT_EQ(full.decode(settings).spec->problem, std::nullopt);
  const Json leaves = full.json["spec"]["template"].flatten();
  const Json::json_pointer root("/spec/template");
  for (const auto& leaf : leaves.items()) {
    for (Json::json_pointer place(leaf.key()); !place.empty(); place.pop_back()) {
      for (const Json& wrong : parsed(R"([null, true, 1, "x", [], [null], {}])")) {
        TaskBuilder broken = full;
        broken.json[root / place] = wrong;
        const Task task = broken.decode(settings);
        EXPECT_EQ(task.spec->owner, "job");
        if (task.spec->problem) continue;
        for (const Binding binding : {Binding::DevicePlugin, Binding::Visibility, Binding::Dra}) {
          Assignment assignment = assignment_for(task);
          assignment.grant.binding = binding;
          EXPECT_NO_THROW(build_pod(task, assignment, {.max_grace = Seconds(1)}))
              << place.to_string() << wrong;
        }
      }
    }
  }
}

}  // namespace
}  // namespace taskworker::api::test
