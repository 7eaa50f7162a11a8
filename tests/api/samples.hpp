// Objects for the tests of the JSON edge.
#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "api/pod_builder.hpp"
#include "api/task.hpp"

namespace taskworker::api::test {

inline constexpr char kTaskUid[] = "0f8fad5b-d9cb-469f-a165-70867728950e";
inline constexpr char kPodUid[] = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
inline constexpr std::int64_t kGi = 1 << 30;

inline Json parsed(std::string_view text) { return Json::parse(text); }

// A TaskWorker for 2 GPUs, 4 CPUs and 8Gi.
class TaskBuilder {
 public:
  // Each takes a merge patch for that part.
  TaskBuilder& metadata(std::string_view patch) { return merge("/metadata", patch); }
  TaskBuilder& spec(std::string_view patch) { return merge("/spec", patch); }
  TaskBuilder& pod_template(std::string_view patch) { return merge("/spec/template", patch); }
  TaskBuilder& pod(std::string_view patch) { return merge("/spec/template/spec", patch); }
  TaskBuilder& worker(std::string_view patch) {
    return merge("/spec/template/spec/containers/0", patch);
  }
  TaskBuilder& helper(std::string_view patch) {
    merge("/spec/template/spec/containers/1", R"({"name": "helper", "image": "helper:1"})");
    return merge("/spec/template/spec/containers/1", patch);
  }
  TaskBuilder& init(std::string_view patch) {
    merge("/spec/template/spec/initContainers/0", R"({"name": "init", "image": "init:1"})");
    return merge("/spec/template/spec/initContainers/0", patch);
  }
  TaskBuilder& cpu_only() { return spec(R"({"resource_spec": null})"); }

  [[nodiscard]] Task decode(const Settings& settings = {}) const {
    return decode_task(json, settings);
  }

  Json json = parsed(R"({
    "apiVersion": "taskworker.dev/v1alpha1", "kind": "TaskWorker",
    "metadata": {"namespace": "team", "name": "round-3", "resourceVersion": "17",
                 "uid": "0f8fad5b-d9cb-469f-a165-70867728950e",
                 "creationTimestamp": "2001-09-09T01:46:40Z"},
    "spec": {"resource_spec": {"@default": {"num_of_gpus": 2, "num_of_cpus": 4, "memory": "8Gi"}},
             "template": {"spec": {"containers": [{"name": "worker", "image": "trainer:1"}]}}}})");

 private:
  TaskBuilder& merge(const char* pointer, std::string_view patch) {
    json[Json::json_pointer(pointer)].merge_patch(parsed(patch));
    return *this;
  }
};

inline Assignment assignment_for(const Task& task) {
  return {.task = task.ref,
          .attempt = 1,
          .owner = "fedavg",
          .grant = {.node = "n1",
                    .rank = 3,
                    .gpus = rv1::IdSet::parse("0,2"),
                    .cores = rv1::IdSet::parse("4-7"),
                    .load = task.spec->needs.load},
          .machine = {.system_uuid = "system", .boot_id = "boot", .seen_at = 9}};
}

// The first attempt's pod, as the API server would return it.
inline Json stored_pod(const TaskBuilder& builder = {}) {
  const Task task = builder.decode();
  Json pod = build_pod(task, assignment_for(task));
  pod["metadata"]["uid"] = kPodUid;
  pod["metadata"]["resourceVersion"] = "23";
  return pod;
}

}  // namespace taskworker::api::test
