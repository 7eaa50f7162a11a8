#include "api/staging.hpp"

#include <gmock/gmock.h>

#include "api/text.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

using ::testing::HasSubstr;

const Settings kWithRunner{.runner_image = "runner:1"};

TaskBuilder staged_task() {
  return TaskBuilder()
      .spec(R"({"staging": {"claimName": "results"}})")
      .worker(R"({"command": ["python", "train.py"], "args": ["--fast"]})");
}

TEST(Staging, WrapsTheCommandAndKeepsTheOwnerOutOfIt) {
  const Task task = staged_task().decode(kWithRunner);
  Assignment assignment = assignment_for(task);
  assignment.owner = "../$(SECRET)";
  const Json worker =
      build_pod(task, assignment, {.failed_tasks = {Uid("old")}})["spec"]["containers"][0];
  EXPECT_EQ(worker["command"],
            Json::array({"/taskworker/bin/taskworker-run", "--volume", "/taskworker/staging",
                         "--task", "round-3", "--uid", kTaskUid, "--attempt", "1", "--report",
                         "/dev/termination-log", "--owner", short_hash(assignment.owner),
                         "--failed", "old", "--", "python", "train.py"}));
  EXPECT_EQ(worker["args"], Json::array({"--fast"}));
}

TEST(Staging, AddsAClaimToPlaceByAndNothingToThePodsSize) {
  const Task task = staged_task().decode(kWithRunner);
  EXPECT_THAT(task.spec->volume_claims, ::testing::ElementsAre("results"));
  EXPECT_EQ(task.spec->needs.load, TaskBuilder().decode().spec->needs.load);
  const Json installer = build_pod(task, assignment_for(task))["spec"]["initContainers"][0];
  EXPECT_EQ(find_element(installer["env"], "name", "NVIDIA_VISIBLE_DEVICES")["value"], "void");
}

TEST(Staging, NamesWhatStandsInItsWay) {
  EXPECT_THAT(staged_task().decode().spec->missing.value(), HasSubstr("--runner-image"));
  for (const auto& [builder, field] : std::initializer_list<std::pair<TaskBuilder, const char*>>{
           {staged_task().worker(R"({"command": null})"), "containers[0].command"},
           {staged_task().worker(R"({"volumeMounts": [{"mountPath": "/taskworker"}]})"),
            "mountPath"},
           {staged_task().pod(R"({"volumes": [{"name": "taskworker-runner"}]})"),
            "volumes[0].name"},
           {staged_task().pod(R"({"volumes": [{"name": "own", "persistentVolumeClaim":
                                    {"claimName": "results", "readOnly": true}}]})"),
            "volumes[0].persistentVolumeClaim.readOnly"},
       }) {
    EXPECT_THAT(builder.decode(kWithRunner).spec->problem.value(), HasSubstr(field));
  }
}

TEST(Staging, TakesNothingElseFromATerminationMessage) {
  const std::string hash(64, 'a');
  const auto manifest = [&](const std::string& path) {
    return R"({"taskworker":1,"path":")" + path + R"(","size":3,"sha256":")" + hash + R"("})";
  };
  EXPECT_EQ(parse_report(manifest("taskworker-v1/tasks/a/b-1/output")).result,
            (StagedResult{"taskworker-v1/tasks/a/b-1/output", 3, hash}));
  EXPECT_EQ(parse_report(R"({"taskworker":1,"error":"NoOutput"})").error, "NoOutput");
  for (const std::string& message :
       {manifest("/etc/passwd"), manifest("taskworker-v1/tasks/../../x"), std::string("Traceback"),
        std::string(R"({"taskworker":1,"error":"my password"})"),
        std::string(R"({"taskworker":1,"pa)")}) {
    EXPECT_EQ(parse_report(message), RunnerReport{}) << message;
  }
}

}  // namespace
}  // namespace taskworker::api::test
