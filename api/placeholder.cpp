#include "api/placeholder.hpp"

#include <nlohmann/json.hpp>

#include "api/names.hpp"
#include "api/pod.hpp"
#include "api/pod_builder.hpp"
#include "api/scheduling.hpp"
#include "api/worker_container.hpp"

namespace taskworker::api {
namespace {

// The runtime puts this device over whatever the image has there, and it cannot be executed.
void disarm(Json& container) {
  container["command"] = Json::array({"/dev/null"});
  for (const char* key : {"args", "env", "envFrom", "lifecycle", "livenessProbe", "readinessProbe",
                          "startupProbe", "volumeMounts", "volumeDevices"}) {
    container.erase(key);
  }
  mask_gpus(container);
}

}  // namespace

Json build_placeholder(const Task& task, const PlaceholderOptions& options,
                       const Settings& settings) {
  constexpr char kHostName[] = "kubernetes.io/hostname";
  constexpr int kLongestStay = 60;  // On a node, should no controller be there to delete it.
  Json pod = pod_of(task);
  pod["metadata"]["generateName"] = pod_name(task.ref, 0) + "-";
  pod["metadata"]["labels"][kPlaceholderLabel] = task.ref.uid.str();

  Json& spec = pod["spec"];
  spec.erase("priority");
  spec.erase("preemptionPolicy");
  spec["priorityClassName"] = kPlaceholderClass;
  spec["terminationGracePeriodSeconds"] = 0;
  spec["activeDeadlineSeconds"] = kLongestStay;
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) disarm(container);
  }

  if (!options.avoided.empty()) {
    require_of_node(spec, "matchExpressions", kHostName, "NotIn", options.avoided);
  }
  if (!options.only.empty()) {
    require_of_node(spec, "matchExpressions", kHostName, "In", options.only);
    Json& resources = container_named(spec, task.spec->container)["resources"];
    for (const char* list : {"requests", "limits"}) resources[list].erase(settings.gpu_resource);
  }
  if (options.question) return pod;

  require_gpu_memory(spec, task.spec->needs.demand.gpu_memory_mib);
  // Each would have a disk made for nothing.
  if (spec.contains("volumes")) {
    for (Json& volume : spec["volumes"]) {
      if (volume.is_object() && volume.erase("ephemeral") > 0) volume["emptyDir"] = Json::object();
    }
  }
  return pod;
}

Placeholder decode_placeholder(const Json& object) {
  Pod pod = decode_pod(object);
  return {.ref = std::move(pod.ref),
          .task = Uid(as_text(member(object, "metadata", "labels", kPlaceholderLabel))),
          .deleting = pod.deletion.has_value(),
          .node = std::move(pod.node),
          .unschedulable = std::move(pod.unschedulable)};
}

}  // namespace taskworker::api
