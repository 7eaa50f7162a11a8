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
#include "core/capacity/gpu_features.hpp"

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

// Terms are alternatives, so it goes into each. An empty term matches nothing, and stays so.
void require_of_node(Json& spec, const char* list, std::string_view key, const char* op,
                     const std::string& value) {
  const Json requirement{{"key", key}, {"operator", op}, {"values", Json::array({value})}};
  Json& terms = spec["affinity"]["nodeAffinity"][kRequiredAffinity]["nodeSelectorTerms"];
  for (Json& term : terms) {
    if (!member(term, "matchExpressions").empty() || !member(term, "matchFields").empty()) {
      term[list].push_back(requirement);
    }
  }
  if (terms.empty()) terms[0][list].push_back(requirement);
}

void confine(Json& spec, const Assignment& assignment, const PodOptions& options,
             const Demand& demand) {
  if (!assignment.grant.node.empty()) {
    return require_of_node(spec, "matchFields", "metadata.name", "In", assignment.grant.node);
  }
  for (const std::string& node : options.fenced_nodes) {
    require_of_node(spec, "matchFields", "metadata.name", "NotIn", node);
  }
  if (demand.gpu_memory_mib > 0) {
    require_of_node(spec, "matchExpressions", kGpuMemoryLabel, "Gt",
                    std::to_string(demand.gpu_memory_mib - 1));
  }
}

// The prepared template asks the device plugin. An exact binding takes the place of that.
void bind_gpus(Json& pod, const Grant& grant, const std::string& gpu_resource) {
  if (grant.binding == Binding::DevicePlugin) {
    if (grant.load.gpus > 0) guard_against_env_from(pod["spec"]);
    return;
  }
  Json& worker = pod["spec"]["containers"][0];
  worker["resources"]["requests"].erase(gpu_resource);
  worker["resources"]["limits"].erase(gpu_resource);
  if (grant.binding == Binding::Visibility) {
    std::string names;
    for (const Device& device : grant.devices) names += (names.empty() ? "" : ",") + device.name;
    return set_variable(worker, kNvidiaDevicesVariable, names);
  }
  // The driver injects the claim's devices, and the image's own setting must add none.
  set_variable(worker, kNvidiaDevicesVariable, "void");
  worker["resources"]["claims"].push_back(Json{{"name", kGpuClaim}});
  pod["spec"]["resourceClaims"].push_back(
      {{"name", kGpuClaim}, {"resourceClaimName", pod["metadata"]["name"]}});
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
  metadata["namespace"] = task.ns;
  metadata["labels"][kTaskUidLabel] = task.uid.str();
  metadata["labels"][kTaskLabel] = name_prefix(task.name, kLongestLabelValue);
  metadata["annotations"][kAssignmentAnnotation] = encode_assignment(assignment).dump();
  metadata["finalizers"].push_back(kFinalizer);
  metadata["ownerReferences"].push_back({{"apiVersion", kApiVersion},
                                         {"kind", "TaskWorker"},
                                         {"name", task.name},
                                         {"uid", task.uid.str()},
                                         {"controller", true}});
}

}  // namespace

void mask_gpus(Json& container) {
  set_variable(container, kNvidiaDevicesVariable, "void");
  set_variable(container, kCudaDevicesVariable, "");
}

Json prepare_template(Json pod_template, const Demand& demand, std::string_view gpu_resource) {
  Json& spec = pod_template["spec"];
  spec["restartPolicy"] = "Never";

  Json& worker = spec["containers"][0];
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

Json build_pod(const Task& task, const Assignment& assignment, const PodOptions& options,
               const Settings& settings) {
  Json pod = Json::parse(task.spec->pod_template);
  pod["apiVersion"] = "v1";
  pod["kind"] = "Pod";
  write_pod_metadata(pod["metadata"], task.ref, assignment);
  // The affinity alone would not tell these nodes from those that the template rules out.
  if (!options.fenced_nodes.empty()) {
    pod["metadata"]["annotations"][kAvoidedNodesAnnotation] = Json(options.fenced_nodes).dump();
  }

  Json& spec = pod["spec"];
  spec["schedulingGates"].push_back(Json{{"name", kSchedulingGate}});
  confine(spec, assignment, options, task.spec->needs.demand);
  if (options.max_grace) cap_grace(spec, *options.max_grace);
  bind_gpus(pod, assignment.grant, settings.gpu_resource);
  set_variable(spec["containers"][0], kNameVariable, task.ref.name);
  set_variable(spec["containers"][0], kAttemptVariable, std::to_string(assignment.attempt));
  if (task.spec->torchrun) {
    for (Json& variable : torchrun_variables(task.spec->needs, assignment)) {
      add_variable(spec["containers"][0], std::move(variable));
    }
  }
  if (task.spec->staging) wrap_command(spec["containers"][0], assignment, options);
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
