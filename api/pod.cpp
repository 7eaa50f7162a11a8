#include "api/pod.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/assignment.hpp"
#include "api/env_guard.hpp"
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

// As namespace/name. `source` is persistentVolumeClaim or ephemeral.
std::vector<std::string> claims_of(const Json& object, std::string_view source) {
  std::vector<std::string> claims;
  const Json& metadata = member(object, "metadata");
  for (const Json& volume : elements(member(object, "spec", "volumes"))) {
    if (!member(volume, source).is_object()) continue;
    const std::string name = source == "ephemeral" ? as_text(member(metadata, "name")) + "-" +
                                                         as_text(member(volume, "name"))
                                                   : as_text(member(volume, source, "claimName"));
    claims.push_back(as_text(member(metadata, "namespace")) + "/" + name);
  }
  return claims;
}

Seconds grace_of(const Json& spec) {
  return Seconds(as_int(member(spec, "terminationGracePeriodSeconds")));
}

bool is_terminal(const Json& status) {
  const std::string& phase = as_text(member(status, "phase"));
  return phase == "Succeeded" || phase == "Failed";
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
    const std::string& message = as_text(member(ended, "message"));
    container.report = parse_report(message);
    if (container.reason == "StartError" && tripped_env_guard(message)) {
      container.reason = name_of(Reason::DevicesOverridden);
    } else if (container.name == kRuntimeCheck && container.reason == Reason::Error) {
      container.reason = name_of(Reason::DevicesMissing);
    }
  } else {
    Explanation waiting = as_explanation(member(state, "waiting"), kMaxQuote);
    container.reason = tripped_env_guard(waiting.message)
                           ? std::string(name_of(Reason::DevicesOverridden))
                           : std::move(waiting.reason);
    container.message = std::move(waiting.message);
  }
  return container;
}

std::vector<Container> decode_containers(const Json& spec, const Json& status) {
  using enum Container::Kind;
  std::vector<Container> containers;
  for (const Json& entry : elements(member(status, "initContainerStatuses"))) {
    containers.push_back(decode_container(entry, Init));
  }
  for (const Json& entry : elements(member(status, "containerStatuses"))) {
    Container& container = containers.emplace_back(decode_container(entry, Main));
    const Json& written = find_element(member(spec, "containers"), "name", container.name);
    container.has_post_start_hook = member(written, "lifecycle", "postStart").is_object();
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
      pod.sandbox_changed_at = as_time(member(condition, "lastTransitionTime"));
    } else if (type == "ContainersReady") {
      pod.readiness_changed_at = as_time(member(condition, "lastTransitionTime"));
    } else if (type == "DisruptionTarget" && holds) {
      pod.disruption = as_explanation(condition, kMaxQuote);
    } else if (type == "PodScheduled" && holds) {
      pod.bound_at = as_time(member(condition, "lastTransitionTime"));
    } else if (type == "PodScheduled" && as_text(member(condition, "reason")) == "Unschedulable") {
      pod.unschedulable = as_explanation(condition, kMaxQuote).message;
    }
  }
}

// The kubelet ends a deletion with one of its own, once it has reported the pod stopped. If the pod
// had ended before the first, the kubelet reports nothing more.
bool deleted_again_by_kubelet(const Json& object, const Pod& pod) {
  constexpr Seconds kSoonAfterItsReport{10};
  if (pod.deletion->grace > Seconds(0) || !pod.terminal) return false;
  if (const Json& seen = member(object, "status", "observedGeneration"); seen.is_number()) {
    return as_integer(seen) >= as_integer(member(object, "metadata", "generation"));
  }
  // Before Kubernetes 1.34.
  return pod.sandbox_changed_at >= pod.deletion->deadline - kSoonAfterItsReport;
}

void add_to(Json& json, const Pod& /*pod*/, const patch::LiftGate& lift) {
  json["spec"]["schedulingGates"].push_back({{"$patch", "delete"}, {"name", kSchedulingGate}});
  if (!lift.rendezvous.empty())
    json["metadata"]["annotations"][kRendezvousAnnotation] = lift.rendezvous;
  forget_field_managers(json);
}

void add_to(Json& json, const Pod& /*pod*/, const patch::Halt& /*halt*/) {
  json["spec"]["activeDeadlineSeconds"] = kHaltingDeadline.count();
}

void add_to(Json& json, const Pod& pod, const patch::AddFinalizer& add) {
  json["metadata"]["labels"][kTaskUidLabel] = add.task.str();
  // The API server refuses a new finalizer on an object that is being deleted.
  if (!pod.deletion) json["metadata"]["finalizers"].push_back(kFinalizer);
}

void add_to(Json& json, const Pod& /*pod*/, const patch::RecordAssignment& record) {
  json["metadata"]["annotations"][kAssignmentAnnotation] =
      encode_assignment(record.assignment).dump();
}

void add_to(Json& json, const Pod& pod, const patch::Release& /*release*/) {
  json["metadata"]["$deleteFromPrimitiveList/finalizers"].push_back(kFinalizer);
  json["metadata"]["annotations"][kSettledAnnotation] = pod.ref.uid.str();
}

}  // namespace

Pod decode_pod(const Json& object, std::string_view gpu_resource) {
  const Json& metadata = member(object, "metadata");
  const Json& spec = member(object, "spec");
  const Json& status = member(object, "status");

  Pod pod{.ref = ref_of(object), .version = version_of(object)};
  pod.assignment = assignment_of(metadata, pod.ref.ns);
  pod.avoided_nodes = as_texts(annotation_of(object, kAvoidedNodesAnnotation));
  pod.load = pod_load(object, gpu_resource);
  pod.volume_claims = claims_of(object, "persistentVolumeClaim");
  pod.ephemeral_claims = claims_of(object, "ephemeral");
  pod.priority = as_int(member(spec, "priority"));
  pod.gpu_memory_mib = as_integer(annotation_of(object, kGpuMemoryAnnotation));
  const auto init_containers = elements(member(spec, "initContainers"));
  const auto is_sidecar = [](const Json& each) {
    return as_text(member(each, "restartPolicy")) == "Always";
  };
  pod.has_init_containers = !init_containers.empty();
  pod.has_companions = elements(member(spec, "containers")).size() > 1 ||
                       !elements(member(spec, "ephemeralContainers")).empty() ||
                       std::ranges::any_of(init_containers, is_sidecar);
  pod.labelled = member(metadata, "labels", kTaskUidLabel).is_string();
  pod.has_finalizer =
      std::ranges::any_of(elements(member(metadata, "finalizers")),
                          [](const Json& name) { return as_text(name) == kFinalizer; });
  pod.released = as_text(member(metadata, "annotations", kSettledAnnotation)) == pod.ref.uid.str();
  pod.gated = !find_element(member(spec, "schedulingGates"), "name", kSchedulingGate).is_null();
  if (const auto deadline = as_time(member(metadata, "deletionTimestamp"))) {
    pod.deletion = {*deadline, Seconds(as_int(member(metadata, "deletionGracePeriodSeconds")))};
  }
  pod.grace = grace_of(spec);
  if (const Json& deadline = member(spec, "activeDeadlineSeconds"); deadline.is_number()) {
    pod.active_deadline = Seconds(as_int(deadline));
  }
  pod.node = as_text(member(spec, "nodeName"));
  // A worker is pinned to its grant's node, so this one is forged and holds nothing there.
  if (const std::string& granted = pod.assignment->grant.node;
      !pod.node.empty() && !granted.empty() && granted != pod.node) {
    pod.assignment = {.task = pod.assignment->task};
  }
  pod.nominated = !as_text(member(status, "nominatedNodeName")).empty();
  pod.accepted_at = as_time(member(status, "startTime"));
  pod.address = as_text(member(status, "podIP"));

  pod.terminal = is_terminal(status);
  if (!as_text(member(status, "reason")).empty()) pod.rejection = as_explanation(status, kMaxQuote);
  decode_pod_conditions(member(status, "conditions"), pod);
  pod.containers = decode_containers(spec, status);
  if (pod.deletion) pod.deletion->restamped = deleted_again_by_kubelet(object, pod);
  return pod;
}

Neighbour decode_neighbour(const Json& object, std::string_view gpu_resource) {
  const Json& spec = member(object, "spec");
  const Json& status = member(object, "status");
  Neighbour neighbour{
      .uid = Uid(as_text(member(object, "metadata", "uid"))),
      .node = as_text(member(spec, "nodeName")),
      .load = pod_load(object, gpu_resource),
      .grace = std::max(grace_of(spec),
                        Seconds(as_int(member(object, "metadata", "deletionGracePeriodSeconds")))),
      .has_claims = !elements(member(spec, "resourceClaims")).empty(),
      .volume_claims = claims_of(object, "persistentVolumeClaim"),
      .priority = as_int(member(spec, "priority"))};
  if (is_terminal(status)) {
    const Pod reported{.containers = decode_containers(spec, status)};
    neighbour.state = reported.any_container_is(Container::State::Running)
                          ? Neighbour::State::WrittenOff
                          : Neighbour::State::Stopped;
  }
  return neighbour;
}

Json encode_patch(const Pod& pod, const PodPatch& change) {
  Json json{{"metadata", conditional_metadata(pod.ref.uid)}};
  std::visit([&](const auto& each) { add_to(json, pod, each); }, change);
  return json;
}

}  // namespace taskworker::api
