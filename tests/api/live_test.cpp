// ApiCluster's calls on tasks, pods and fences, against a real API server with the CRDs, no nodes
// and no controller. It runs only on the throw-away cluster that TASKWORKER_TEST_KUBECONFIG names:
//
//   ./dev test e2e -- e2e/test_api_live.py
#include <gmock/gmock.h>

#include "api/pod.hpp"
#include "controller/apiserver/api_cluster.hpp"
#include "kube/event_loop.hpp"
#include "tests/api/arbitrary.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

using kube::Result;
using testing::HasSubstr;

kube::Config test_cluster() {
  const char* file = std::getenv("TASKWORKER_TEST_KUBECONFIG");
  if (file == nullptr) throw std::runtime_error("set TASKWORKER_TEST_KUBECONFIG");
  return kube::load_kubeconfig({file});
}

struct LiveTest : testing::Test {
  kube::EventLoop loop;
  kube::Client client{loop, test_cluster()};
  ApiCluster cluster{client, {}};
  std::string name = "live." + std::to_string(loop.wall_time().time_since_epoch().count());

  void await(const std::function<bool()>& done) {
    for (int waits = 0; !done(); ++waits) {
      if (waits == 5000) throw std::runtime_error("gave up waiting");
      const Handle pause = loop.after(kube::Duration(2), [&] { loop.stop(); });
      loop.run();
    }
  }

  template <class T>
  Result<T> answer(const std::function<Handle(Reply<T>)>& start) {
    std::optional<Result<T>> result;
    const Handle request = start([&](Result<T> got) { result = std::move(got); });
    await([&] { return result.has_value(); });
    return *result;
  }

  template <class T>
  T value(const std::function<Handle(Reply<T>)>& start) {
    Result<T> result = answer<T>(start);
    if (!result.ok()) throw std::runtime_error(result.error().message);
    return result.value();
  }

  template <class T>
  kube::Error error(const std::function<Handle(Reply<T>)>& start) {
    const Result<T> result = answer<T>(start);
    return result.ok() ? kube::Error{200} : result.error();
  }

  Json create(const kube::Path& path, Json object) {
    object["metadata"] = {{"name", name}};
    return value<Json>([&](auto reply) { return client.create(path, object, reply); });
  }

  Task create_task(const TaskBuilder& builder = {}) {
    return decode_task(create({kApiVersion, "taskworkers", "default"}, builder.json), {});
  }

  Json patch(const kube::Path& path, std::string_view text) {
    return value<Json>([&](auto reply) { return client.merge_patch(path, parsed(text), reply); });
  }

  Pod create_pod(const Task& task) {
    return std::get<Pod>(value<Creation>(
        [&](auto reply) { return cluster.create_pod(task, assignment_for(task), {}, reply); }));
  }

  // The first list of a watch.
  template <class T>
  std::vector<T> listed(const Source<T>& watch) {
    return value<std::vector<T>>([&](auto reply) {
      const auto ignore = [](const T&) {};
      return watch(
          {[reply](std::vector<T> all, Version) { reply(std::move(all)); }, ignore, ignore});
    });
  }
};

#define CALL(method, ...) [&](auto reply) { return cluster.method(__VA_ARGS__, reply); }

TEST_F(LiveTest, AnyStatusComesBackExactlyAndLeavesTheSpec) {
  Task task = create_task(TaskBuilder().spec(
      R"({"resource_spec": {"a": {"mem_per_gpu_in_GiB": 7.5}}, "owner": "<é>"})"));
  const std::string hash = task.spec->hash;
  EXPECT_TRUE(always([&] {
    const TaskStatus status = any_status();
    value<Task>(CALL(write_status, task, status));
    task = value<Task>(CALL(read_task, task.ref));
    RC_ASSERT(task.status == status);
    RC_ASSERT(task.spec->hash == hash);
  }));
}

TEST_F(LiveTest, TaskWritesAreConditional) {
  const Task stale = create_task();
  const kube::Path path{kApiVersion, "taskworkers", "default", name};
  Task task = decode_task(patch(path, R"({"metadata": {"finalizers": ["a.org/x"]}})"), {});
  Task namesake = task;
  namesake.ref.uid = Uid(kTaskUid);
  for (const auto& refused : {std::pair(stale, 409), std::pair(namesake, 404)}) {
    EXPECT_EQ(error<Task>(CALL(add_finalizer, refused.first)).code, refused.second);
    EXPECT_EQ(error<Task>(CALL(write_status, refused.first, TaskStatus{})).code, refused.second);
    EXPECT_EQ(error<Done>(CALL(remove_finalizer, refused.first)).code, refused.second);
    EXPECT_EQ(error<Done>(CALL(delete_task, refused.first)).code, refused.second);
  }

  task = value<Task>(CALL(add_finalizer, task));
  EXPECT_TRUE(task.has_finalizer && task.sequence_stored);
  EXPECT_THAT(listed(cluster.sources().tasks), Contains(testing::Field(&Task::ref, task.ref)));
  value<Done>(CALL(delete_task, task));
  task = value<Task>(CALL(read_task, task.ref));
  value<Done>(CALL(remove_finalizer, task));
  task = value<Task>(CALL(read_task, task.ref));
  EXPECT_TRUE(task.deleting && !task.has_finalizer);
  patch(path, R"({"metadata": {"finalizers": null}})");
  EXPECT_EQ(error<Task>(CALL(read_task, task.ref)).code, 404);
  EXPECT_EQ(error<Task>(CALL(write_status, task, TaskStatus{})).code, 404);
}

TEST_F(LiveTest, FieldManagersAreKeptOnlyForServerSideApply) {
  const kube::Path path{kApiVersion, "taskworkers", "default", name};
  const auto managers = [&] {
    return member(patch(path, "{}"), "metadata", "managedFields").size();
  };
  Task task = create_task();
  EXPECT_EQ(managers(), 1);
  value<Task>(CALL(add_finalizer, task));
  EXPECT_EQ(managers(), 0);

  const Json applied{
      {"apiVersion", kApiVersion}, {"kind", "TaskWorker"}, {"spec", {{"priority", 1}}}};
  const kube::Request apply{
      "PATCH", path, {{"fieldManager", "gitops"}}, applied.dump(), "application/apply-patch+yaml"};
  task = decode_task(value<Json>([&](auto reply) { return client.send(apply, reply); }), {});
  value<Task>(CALL(add_finalizer, task));
  EXPECT_GT(managers(), 0);
}

TEST_F(LiveTest, PodWritesLeaveOtherGatesAndFinalizers) {
  const Task task = create_task(TaskBuilder().pod(R"({"schedulingGates": [{"name": "a.org/x"}]})"));
  Pod pod = create_pod(task);
  EXPECT_EQ(pod.assignment, assignment_for(task));
  EXPECT_EQ(std::get<Refusal>(value<Creation>(CALL(create_pod, task, *pod.assignment, {}))).kind,
            RefusalKind::NameTaken);
  EXPECT_THAT(listed(cluster.sources().pods), Contains(testing::Field(&Pod::ref, pod.ref)));

  const kube::Path path{"v1", "pods", "default", pod.ref.name};
  patch(path, R"({"metadata": {"finalizers": ["a.org/x"], "labels": null}})");
  EXPECT_EQ(error<Pod>(CALL(delete_pod, pod, DeleteMode::IfUnchanged)).code, 409);
  pod = value<Pod>(CALL(patch_pod, pod, patch::AddFinalizer{task.ref.uid}));
  EXPECT_TRUE(pod.has_finalizer && pod.labelled);
  EXPECT_FALSE(value<Pod>(CALL(patch_pod, pod, patch::LiftGate{})).gated);
  EXPECT_TRUE(value<Pod>(CALL(delete_pod, pod, DeleteMode::Graceful)).deletion);
  pod = value<Pod>(CALL(patch_pod, pod, patch::Release{}));
  EXPECT_TRUE(pod.released && !pod.has_finalizer);
  EXPECT_FALSE(value<Pod>(CALL(patch_pod, pod, patch::AddFinalizer{task.ref.uid})).has_finalizer);

  const Json left = patch(path, "{}");
  EXPECT_EQ(left["metadata"]["finalizers"], parsed(R"(["a.org/x"])"));
  EXPECT_EQ(left["spec"]["schedulingGates"], parsed(R"([{"name": "a.org/x"}])"));
}

TEST_F(LiveTest, PodWritesCanBeRepeatedButSpareANamesake) {
  const Task task = create_task();
  const Pod pod = create_pod(task);
  Pod namesake = pod;
  namesake.ref.uid = Uid(kPodUid);
  EXPECT_EQ(error<Pod>(CALL(read_pod, namesake.ref)).code, 404);
  EXPECT_EQ(error<Pod>(CALL(patch_pod, namesake, patch::LiftGate{})).code, 404);
  EXPECT_EQ(error<Pod>(CALL(patch_pod, namesake, patch::AddFinalizer{task.ref.uid})).code, 404);
  EXPECT_EQ(error<Pod>(CALL(patch_pod, namesake, patch::Release{})).code, 404);
  EXPECT_EQ(error<Pod>(CALL(delete_pod, namesake, DeleteMode::Force)).code, 404);

  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_FALSE(value<Pod>(CALL(patch_pod, pod, patch::LiftGate{})).gated);
    EXPECT_FALSE(value<Pod>(CALL(patch_pod, pod, patch::Release{})).has_finalizer);
  }
  EXPECT_EQ(value<Pod>(CALL(delete_pod, pod, DeleteMode::Force)).ref, pod.ref);
  EXPECT_EQ(error<Pod>(CALL(read_pod, pod.ref)).code, 404);
}

TEST_F(LiveTest, FindsAPodByItsAttemptAndAmendsItsAssignment) {
  const Task task = create_task();
  const Pod pod = create_pod(task);
  Assignment amended = *pod.assignment;
  amended.machine = {"another-machine", "another-boot"};
  value<Pod>(CALL(patch_pod, pod, patch::RecordAssignment{amended}));
  EXPECT_EQ(value<Pod>(CALL(find_pod, task.ref, amended.attempt, 0)).assignment, amended);
  EXPECT_EQ(error<Pod>(CALL(find_pod, task.ref, amended.attempt, 1)).code, 404);
}

TEST_F(LiveTest, RefusalsSpeakOfTheTemplate) {
  Task task = create_task();
  EXPECT_TRUE(std::holds_alternative<Pod>(value<Creation>(CALL(check_template, task))));
  for (const auto& [worker, path] : {
           std::pair(R"({"comand": []})", "\"spec.template.spec.containers[0].comand\""),
           std::pair(R"({"command": "ls"})", "spec.template.spec.containers.command: "),
           std::pair(R"({"image": null, "name": "A"})", ", spec.template.spec.containers[0]."),
       }) {
    task.spec = TaskBuilder().worker(worker).decode().spec;
    const auto refusal = std::get<Refusal>(value<Creation>(CALL(check_template, task)));
    EXPECT_EQ(refusal.kind, RefusalKind::Invalid);
    EXPECT_THAT(refusal.message, HasSubstr(path));
  }
}

TEST_F(LiveTest, KeepsTombstonesAndAttestations) {
  const Pod pod = create_pod(create_task());
  const Tombstone fresh{.pod = pod.ref, .assignment = *pod.assignment};
  Tombstone tombstone = value<Tombstone>(CALL(write_tombstone, fresh));
  EXPECT_EQ(error<Tombstone>(CALL(write_tombstone, fresh)).code, 409);
  tombstone.last_boot = Machine{};
  EXPECT_TRUE(value<Tombstone>(CALL(write_tombstone, tombstone)).last_boot);
  EXPECT_EQ(error<Tombstone>(CALL(write_tombstone, tombstone)).code, 409);
  EXPECT_THAT(listed(cluster.sources().tombstones),
              Contains(testing::Field(&Tombstone::assignment, pod.assignment)));
  value<Done>(CALL(delete_tombstone, tombstone));
  EXPECT_EQ(error<Done>(CALL(delete_tombstone, tombstone)).code, 404);

  const Attestation wanted{.name = name, .attempt = pod.ref.uid, .reason = "powered off"};
  const Attestation created = value<Attestation>(CALL(create_attestation, wanted));
  const Attestation::Status status{Attestation::State::Accepted, {"Why", "so"}, "a/b", "n1"};
  EXPECT_EQ(value<Attestation>(CALL(write_status, created, status)).reason, wanted.reason);
  EXPECT_EQ(error<Attestation>(CALL(write_status, created, status)).code, 409);
  EXPECT_THAT(listed(cluster.sources().attestations),
              Contains(testing::Field(&Attestation::status, status)));
}

TEST_F(LiveTest, SeesNodesVolumesAndOnlyBoundNeighbours) {
  EXPECT_EQ(error<Node>(CALL(read_node, name)).code, 404);
  create({"v1", "nodes"}, parsed(R"({"status": {"allocatable": {"nvidia.com/gpu": "8"}}})"));
  EXPECT_EQ(value<Node>(CALL(read_node, name)).allocatable.gpus, 8);
  EXPECT_THAT(listed(cluster.sources().nodes), Contains(testing::Field(&Node::name, name)));

  Json disk = parsed(R"({"spec": {"accessModes": ["ReadWriteOnce"],
                                  "resources": {"requests": {"storage": "1"}}}})");
  create({"v1", "persistentvolumeclaims", "default"}, disk);
  disk.merge_patch(parsed(R"({"spec": {"resources": null, "capacity": {"storage": "1"},
                                       "csi": {"driver": "a.org", "volumeHandle": "a"}}})"));
  create({"v1", "persistentvolumes"}, disk);
  EXPECT_THAT(listed(cluster.sources().volume_claims),
              Contains(testing::Field(&VolumeClaim::name, name)));
  EXPECT_THAT(listed(cluster.sources().volumes), Contains(testing::Field(&Volume::name, name)));

  Json pod = parsed(R"({"spec": {"containers": [{"name": "a", "image": "a"}]}})");
  pod["spec"]["nodeName"] = name;
  const Neighbour bound = decode_neighbour(create({"v1", "pods", "default"}, pod), "");
  create_pod(create_task());
  EXPECT_THAT(
      listed(cluster.sources().neighbours),
      AllOf(testing::Contains(bound), Each(testing::Field(&Neighbour::node, testing::Ne("")))));
  patch({"v1", "pods", "default", name, "status"}, R"({"status": {"phase": "Failed"}})");
  EXPECT_THAT(listed(cluster.sources().neighbours), testing::Not(testing::Contains(bound)));
  value<Json>([&](auto reply) { return client.remove({"v1", "nodes", "", name}, nullptr, reply); });
}

TEST_F(LiveTest, RecordsEventsForATaskOfTheLongestName) {
  name.resize(kMaxName, 'a');
  const Task task = create_task();
  cluster.record({.ref = task.ref, .warning = true, .what = {"Fenced", "bad \xff byte"}});

  const kube::Query query{{"fieldSelector", "involvedObject.uid=" + task.ref.uid.str()}};
  Json events;
  await([&] {
    events = value<Json>([&](auto reply) {
      return client.send({"GET", {"v1", "events", "default"}, query}, reply);
    })["items"];
    return !events.empty();
  });
  EXPECT_EQ(events[0]["type"], "Warning");
  EXPECT_EQ(events[0]["message"], "bad \uFFFD byte");
}

}  // namespace
}  // namespace taskworker::api::test
