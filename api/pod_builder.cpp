#include "api/pod_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/assignment.hpp"
#include "api/env_guard.hpp"
#include "api/names.hpp"
#include "api/quantity.hpp"
#include "api/scheduling.hpp"
#include "api/staging.hpp"
#include "api/text.hpp"
#include "api/torchrun.hpp"
#include "api/worker_container.hpp"

namespace taskworker::api {
namespace {

// Everything is appended, so an index in the API server's errors is the template's index too.
void add_variable(Json& container, Json variable) {
  Json& env = container["env"];
  if (find_element(env, "name", as_text(variable["name"])).is_null())
    env.push_back(std::move(variable));
}

void set_variable(Json& container, const char* name, const std::string& value) {
  add_variable(container, {{"name", name}, {"value", value}});
}

void size_worker(Json& worker, const Demand& demand, const std::string& gpu_resource) {
  const auto set = [&](const std::string& resource, const std::string& amount) {
    worker["resources"]["requests"][resource] = amount;
    worker["resources"]["limits"][resource] = amount;
  };
  if (demand.gpus > 0) set(gpu_resource, std::to_string(demand.gpus));
  if (demand.milli_cpus > 0) set("cpu", format_milli(demand.milli_cpus));
  if (demand.memory_bytes > 0) set("memory", format_bytes(demand.memory_bytes));
}

void confine(Json& spec, const Assignment& assignment, const PodOptions& options,
             const Demand& demand) {
  if (!assignment.grant.node.empty()) {
    return require_of_node(spec, "matchFields", "metadata.name", "In", {assignment.grant.node});
  }
  for (const auto* nodes : {&options.fenced_nodes, &options.mixed_nodes}) {
    for (const std::string& node : *nodes) {
      require_of_node(spec, "matchFields", "metadata.name", "NotIn", {node});
    }
  }
  require_gpu_memory(spec, demand.gpu_memory_mib);
}

// The prepared template asks the device plugin. An exact binding takes the place of that.
void bind_gpus(Json& pod, Json& worker, const Grant& grant, const PodOptions& options,
               const Settings& settings) {
  Json& spec = pod["spec"];
  if (grant.binding == Binding::DevicePlugin) {
    if (grant.load.gpus > 0) guard_against_env_from(spec, worker);
    return;
  }
  worker["resources"]["requests"].erase(settings.gpu_resource);
  worker["resources"]["limits"].erase(settings.gpu_resource);
  if (grant.binding == Binding::Dra) {
    // The driver injects the claim's devices, and the image's own setting must add none.
    set_variable(worker, kNvidiaDevicesVariable, "void");
    worker["resources"]["claims"].push_back(Json{{"name", kGpuClaim}});
    spec["resourceClaims"].push_back(
        {{"name", kGpuClaim}, {"resourceClaimName", pod["metadata"]["name"]}});
    return;
  }
  std::string names;
  for (const Device& device : grant.devices) names += (names.empty() ? "" : ",") + device.name;
  set_variable(worker, kNvidiaDevicesVariable, names);
  if (!options.check_runtime || settings.runner_image.empty()) return;
  Json check = runner_container(kRuntimeCheck, {"--require-gpu"}, spec, worker, settings);
  set_variable(check, kNvidiaDevicesVariable, names);
  spec["initContainers"].push_back(std::move(check));
}

// The worker alone asks for it. A kubelet that restarts while the agent is away would kill a pod in
// which a container with a permit has ended.
void ask_for_permit(Json& pod, Json& worker, const TaskSpec& task) {
  for (const char* list : {"requests", "limits"}) worker["resources"][list][kPermitResource] = "1";
  if (const std::int64_t memory = task.needs.demand.gpu_memory_mib; memory > 0) {
    pod["metadata"]["annotations"][kGpuMemoryAnnotation] = std::to_string(memory);
  }
  if (task.staging) remove_runner(pod["spec"], worker);
}

// The runtime's own has 64 MiB, which a PyTorch DataLoader soon fills. This one counts as the pod's
// memory, and like that one is common to its containers.
void add_shared_memory(Json& spec, const Json& worker) {
  constexpr char kVolume[] = "taskworker-shm";
  const auto has_own = [](const Json& container) {
    return std::ranges::any_of(elements(member(container, "volumeMounts")), [](const Json& mount) {
      const std::string& path = as_text(member(mount, "mountPath"));
      return path == "/dev/shm" || path == "/dev/shm/" || path == "/dev" || path == "/dev/";
    });
  };
  if (has_own(worker) || is_true(member(spec, "hostIPC"))) return;
  spec["volumes"].push_back({{"name", kVolume}, {"emptyDir", {{"medium", "Memory"}}}});
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) {
      if (has_own(container)) continue;
      container["volumeMounts"].push_back({{"name", kVolume}, {"mountPath", "/dev/shm"}});
    }
  }
}

// A pod holds its GPUs for as long as it may take to die.
void cap_grace(Json& spec, Seconds longest) {
  constexpr Seconds kDefaultGrace{30};
  constexpr char kGrace[] = "terminationGracePeriodSeconds";
  const auto cap = [&](Json& object, const char* path) {
    const Json::json_pointer place(path);
    if (object.contains(place) && as_integer(object[place]) > longest.count()) {
      object[place] = longest.count();
    }
  };
  if (member(spec, kGrace).is_null() && longest < kDefaultGrace) spec[kGrace] = longest.count();
  cap(spec, "/terminationGracePeriodSeconds");
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) {
      cap(container, "/livenessProbe/terminationGracePeriodSeconds");
      cap(container, "/startupProbe/terminationGracePeriodSeconds");
      // The API server refuses a hook that sleeps for longer than the grace.
      cap(container, "/lifecycle/preStop/sleep/seconds");
      cap(container, "/lifecycle/postStart/sleep/seconds");
    }
  }
}

void write_pod_metadata(Json& metadata, const Ref& task, const Assignment& assignment) {
  constexpr std::size_t kLongestLabelValue = 63;
  metadata["name"] = pod_name(task, assignment.attempt, assignment.member);
  metadata["labels"][kTaskUidLabel] = task.uid.str();
  metadata["labels"][kTaskLabel] = name_prefix(task.name, kLongestLabelValue);
  metadata["annotations"][kAssignmentAnnotation] = encode_assignment(assignment).dump();
  metadata["finalizers"].push_back(kFinalizer);
  // An autoscaler would evict a worker to save a node, and its work would be lost.
  metadata["annotations"].emplace("karpenter.sh/do-not-disrupt", "true");
  metadata["annotations"].emplace("cluster-autoscaler.kubernetes.io/safe-to-evict", "false");
}

}  // namespace

void mask_gpus(Json& container) {
  set_variable(container, kNvidiaDevicesVariable, "void");
  set_variable(container, kCudaDevicesVariable, "");
}

Json prepare_template(Json pod_template, const TaskSpec& task, std::string_view gpu_resource) {
  const Demand& demand = task.needs.demand;
  Json& spec = pod_template["spec"];
  spec["restartPolicy"] = "Never";

  Json& worker = container_named(spec, task.container);
  size_worker(worker, demand, std::string(gpu_resource));
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) {
      if (&container != &worker || demand.gpus == 0) mask_gpus(container);
    }
  }
  if (demand.gpus > 0) {
    spec["tolerations"].push_back(
        {{"key", gpu_resource}, {"operator", "Exists"}, {"effect", "NoSchedule"}});
  }

  Json& shown = pod_template["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"];
  if (shown.is_null()) shown = worker["name"];
  return pod_template;
}

Json pod_of(const Task& task) {
  Json pod = Json::parse(task.spec->pod_template);
  pod["apiVersion"] = "v1";
  pod["kind"] = "Pod";
  Json& metadata = pod["metadata"];
  metadata.erase("name");
  metadata.erase("generateName");
  metadata["namespace"] = task.ref.ns;
  metadata["ownerReferences"].push_back({{"apiVersion", kApiVersion},
                                         {"kind", "TaskWorker"},
                                         {"name", task.ref.name},
                                         {"uid", task.ref.uid.str()},
                                         {"controller", true}});
  return pod;
}

Json build_pod(const Task& task, const Assignment& assignment, const PodOptions& options,
               const Settings& settings) {
  Json pod = pod_of(task);
  write_pod_metadata(pod["metadata"], task.ref, assignment);
  // The affinity alone would not tell these nodes from those that the template rules out.
  if (!options.fenced_nodes.empty()) {
    pod["metadata"]["annotations"][kAvoidedNodesAnnotation] = Json(options.fenced_nodes).dump();
  }

  Json& spec = pod["spec"];
  spec["schedulingGates"].push_back(Json{{"name", kSchedulingGate}});
  confine(spec, assignment, options, task.spec->needs.demand);
  if (options.max_grace) cap_grace(spec, *options.max_grace);
  Json& worker = container_named(spec, task.spec->container);
  if (!assignment.grant.agent.empty()) ask_for_permit(pod, worker, *task.spec);
  bind_gpus(pod, worker, assignment.grant, options, settings);
  add_shared_memory(spec, worker);
  set_variable(worker, kNameVariable, task.ref.name);
  set_variable(worker, kAttemptVariable, std::to_string(assignment.attempt));
  if (task.spec->torchrun) {
    for (Json& variable : torchrun_variables(task.spec->needs, assignment)) {
      add_variable(worker, std::move(variable));
    }
  }
  if (task.spec->staging) wrap_command(worker, assignment, options);
  return pod;
}

std::string pod_name(const Ref& task, int attempt, int member) {
  // 48 random bits, since many tasks may share a stem. With 10 digits of attempt that makes 63.
  constexpr std::size_t kUidDigits = 12;
  constexpr std::size_t kLongestStem = 39;
  const std::string suffix = member == 0 ? "" : fmt::format("-{}", member);
  std::string stem = name_prefix(task.name, kLongestStem - suffix.size());
  std::ranges::replace(stem, '.', '-');
  std::string uid = task.uid.str();
  std::erase(uid, '-');
  return fmt::format("{}-{}-{}{}", stem, uid.substr(0, kUidDigits), attempt, suffix);
}

}  // namespace taskworker::api
