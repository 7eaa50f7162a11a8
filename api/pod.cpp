#include "api/pod.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/assignment.hpp"
#include "api/limits.hpp"
#include "api/names.hpp"
#include "api/pod_load.hpp"
#include "api/staging.hpp"
#include "api/text.hpp"

namespace taskworker::api {
namespace {

Assignment assignment_of(const Json& metadata, const std::string& ns) {
  const std::string& annotation = as_text(member(metadata, "annotations", kAssignmentAnnotation));
  if (auto assignment = parse_assignment(annotation, ns)) return *std::move(assignment);

  const Json& owners = member(metadata, "ownerReferences");
  std::string uid = as_text(member(metadata, "labels", kTaskUidLabel));
  if (uid.empty()) uid = as_text(member(find_element(owners, "kind", "TaskWorker"), "uid"));
  const std::string& name = as_text(member(find_element(owners, "uid", uid), "name"));
  return {.task = {.ns = ns, .name = clip(name, kMaxName), .uid = Uid(clip(uid, kMaxId))}};
}

std::vector<std::string> avoided_nodes_of(const Json& metadata) {
  std::vector<std::string> nodes;
  const std::string& listed = as_text(member(metadata, "annotations", kAvoidedNodesAnnotation));
  if (listed.empty()) return nodes;
  const Json names = Json::parse(listed, nullptr, /*allow_exceptions=*/false);
  for (const Json& name : elements(names)) nodes.push_back(as_text(name));
  return nodes;
}

// A container that failed to start has the epoch as its start.
std::optional<Time> as_container_time(const Json& value) {
  const std::optional<Time> time = as_time(value);
  return time > Time{} ? time : std::nullopt;
}

Container decode_container(const Json& status, Container::Kind kind) {
  Container container{.name = as_text(member(status, "name")), .kind = kind};
  const Json& state = member(status, "state");
  if (const Json& running = member(state, "running"); running.is_object()) {
    container.state = Container::State::Running;
    container.started_at = as_container_time(member(running, "startedAt"));
  } else if (const Json& ended = member(state, "terminated"); ended.is_object()) {
    container.state = Container::State::Terminated;
    container.reason = clip(as_text(member(ended, "reason")), kMaxReason);
    container.exit_code = as_int(member(ended, "exitCode"));
    container.signal = as_int(member(ended, "signal"));
    container.started_at = as_container_time(member(ended, "startedAt"));
    container.finished_at = as_container_time(member(ended, "finishedAt"));
  } else {
    Explanation waiting = as_explanation(member(state, "waiting"), kMaxQuote);
    container.reason = std::move(waiting.reason);
    container.message = std::move(waiting.message);
  }
  return container;
}

// The template's first container, before which a webhook may have put its own.
std::string worker_name(const Json& object) {
  const std::span<const Json> containers = elements(member(object, "spec", "containers"));
  for (const Json& container : containers) {
    if (!find_element(member(container, "env"), "name", kAttemptVariable).is_null()) {
      return as_text(member(container, "name"));
    }
  }
  return containers.empty() ? "" : as_text(member(containers.front(), "name"));
}

std::vector<Container> decode_containers(const Json& status, const std::string& worker) {
  using enum Container::Kind;
  std::vector<Container> containers;
  for (const Json& entry : elements(member(status, "initContainerStatuses"))) {
    containers.push_back(decode_container(entry, Init));
  }
  for (const Json& entry : elements(member(status, "containerStatuses"))) {
    const bool is_worker = as_text(member(entry, "name")) == worker;
    containers.push_back(decode_container(entry, is_worker ? Worker : Main));
  }
  for (const Json& entry : elements(member(status, "ephemeralContainerStatuses"))) {
    containers.push_back(decode_container(entry, Ephemeral));
  }
  return containers;
}

void decode_pod_conditions(const Json& conditions, Pod& pod) {
  for (const Json& condition : elements(conditions)) {
    const std::string& type = as_text(member(condition, "type"));
    const bool holds = as_text(member(condition, "status")) == "True";
    const bool fails = as_text(member(condition, "status")) == "False";
    if (type == "PodReadyToStartContainers" && (holds || fails)) {
      pod.sandbox_ready = holds;
    } else if (type == "DisruptionTarget" && holds) {
      pod.disruption = as_explanation(condition, kMaxQuote);
    } else if (type == "PodScheduled" && holds) {
      pod.bound_at = as_time(member(condition, "lastTransitionTime"));
    } else if (type == "PodScheduled" && as_text(member(condition, "reason")) == "Unschedulable") {
      pod.unschedulable = as_explanation(condition, kMaxQuote).message;
    }
  }
}

Json pod_patch(const Pod& pod) { return {{"metadata", conditional_metadata(pod.ref.uid)}}; }

}  // namespace

Pod decode_pod(const Json& object) {
  const Json& metadata = member(object, "metadata");
  const Json& spec = member(object, "spec");
  const Json& status = member(object, "status");

  Pod pod{.ref = ref_of(object), .version = version_of(object)};
  pod.assignment = assignment_of(metadata, pod.ref.ns);
  pod.avoided_nodes = avoided_nodes_of(metadata);
  pod.labelled = member(metadata, "labels", kTaskUidLabel).is_string();
  pod.guarded = std::ranges::any_of(elements(member(metadata, "finalizers")),
                                    [](const Json& name) { return as_text(name) == kFinalizer; });
  pod.released = as_text(member(metadata, "annotations", kSettledAnnotation)) == pod.ref.uid.str();
  pod.gated = !find_element(member(spec, "schedulingGates"), "name", kSchedulingGate).is_null();
  if (const auto deadline = as_time(member(metadata, "deletionTimestamp"))) {
    pod.deletion = {*deadline, Seconds(as_int(member(metadata, "deletionGracePeriodSeconds")))};
  }
  pod.node = as_text(member(spec, "nodeName"));
  pod.address = as_text(member(status, "podIP"));

  const std::string& phase = as_text(member(status, "phase"));
  pod.terminal = phase == "Succeeded" || phase == "Failed";
  if (!as_text(member(status, "reason")).empty()) pod.rejection = as_explanation(status, kMaxQuote);
  decode_pod_conditions(member(status, "conditions"), pod);
  const std::string worker = worker_name(object);
  pod.containers = decode_containers(status, worker);
  const Json& worker_status = find_element(member(status, "containerStatuses"), "name", worker);
  pod.report = parse_report(as_text(member(worker_status, "state", "terminated", "message")));
  return pod;
}

Neighbour decode_neighbour(const Json& object, std::string_view gpu_resource) {
  return {.uid = Uid(as_text(member(object, "metadata", "uid"))),
          .node = as_text(member(object, "spec", "nodeName")),
          .load = pod_load(object, gpu_resource)};
}

Json lift_gate_patch(const Pod& pod, const std::string& rendezvous) {
  Json patch = pod_patch(pod);
  patch["spec"]["schedulingGates"].push_back({{"$patch", "delete"}, {"name", kSchedulingGate}});
  if (!rendezvous.empty()) patch["metadata"]["annotations"][kRendezvousAnnotation] = rendezvous;
  forget_field_managers(patch);
  return patch;
}

Json guard_patch(const Pod& pod, const Uid& task) {
  Json patch = pod_patch(pod);
  patch["metadata"]["labels"][kTaskUidLabel] = task.str();
  // The API server refuses a new finalizer on an object that is being deleted.
  if (!pod.deletion) patch["metadata"]["finalizers"].push_back(kFinalizer);
  return patch;
}

Json assignment_patch(const Pod& pod, const Assignment& assignment) {
  Json patch = pod_patch(pod);
  patch["metadata"]["annotations"][kAssignmentAnnotation] = encode_assignment(assignment).dump();
  return patch;
}

Json release_patch(const Pod& pod) {
  Json patch = pod_patch(pod);
  patch["metadata"]["$deleteFromPrimitiveList/finalizers"].push_back(kFinalizer);
  patch["metadata"]["annotations"][kSettledAnnotation] = pod.ref.uid.str();
  return patch;
}

}  // namespace taskworker::api
