#include "api/template_checks.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/env_guard.hpp"
#include "api/limits.hpp"
#include "api/names.hpp"
#include "api/quantity.hpp"
#include "api/worker_container.hpp"

namespace taskworker::api {
namespace {

constexpr std::string_view kUnprovable = "so its end could not be proven; remove it";

enum class ContainerRole { Worker, Main, Init };

void check_not_reserved(std::string_view name, const Field& field) {
  if (!name.starts_with(kReservedPrefix)) return;
  field.refuse(fmt::format("names under {} are the controller's; use another", kReservedPrefix));
}

void check_metadata(const Field& metadata) {
  for (const auto& [key, field] : metadata.members()) {
    if (!field.present()) continue;  // Generated manifests say `creationTimestamp: null`.
    if (key == "name" || key == "generateName") continue;  // Ignored, as in a Job's template.
    if (key != "labels" && key != "annotations") {
      field.refuse("a template's metadata takes only labels and annotations; remove it");
    }
    for (const auto& [name, value] : field.members()) {
      check_not_reserved(name, value);
      std::ignore = value.text();
    }
  }
}

// Such as nvidia.com/gpu.shared, nvidia.com/mig-1g.5gb or amd.com/gpu.
bool looks_like_gpu(std::string_view resource) {
  return resource.find("gpu") != std::string_view::npos ||
         resource.find("/mig-") != std::string_view::npos;
}

// Checks the `resources` of a container, or of the pod, against what resource_spec gives it.
class ResourceCheck {
 public:
  ResourceCheck(const Demand& demand, std::string_view gpu_resource, bool is_worker)
      : demand_(is_worker ? demand : Demand{}),
        gpu_resource_(gpu_resource),
        is_worker_(is_worker) {}

  void operator()(const Field& resources) const {
    for (const char* list : {"limits", "requests"}) {
      for (const auto& [name, field] : resources[list].members()) {
        if (field.present()) check(name, field);
      }
    }
  }

 private:
  void check(std::string_view name, const Field& field) const {
    const auto amount = as_quantity(field.json(), name == "cpu" ? Unit::Milli : Unit::Whole);
    if (!amount) field.refuse("this is not a quantity; write one such as 2, 500m or 8Gi");

    check_not_reserved(name, field);
    if (name == gpu_resource_) {
      if (*amount == demand_.gpus) return;
      if (!is_worker_) field.refuse("only one container, the worker, gets GPUs; remove it");
      conflict(field, "num_of_gpus", std::to_string(demand_.gpus));
    }
    if (looks_like_gpu(name) && *amount != 0) {
      field.refuse(fmt::format(
          "only {} is granted and fenced; remove it and set num_of_gpus in resource_spec",
          gpu_resource_));
    }
    if (name == "cpu" && demand_.milli_cpus != 0 && *amount != demand_.milli_cpus) {
      conflict(field, "num_of_cpus", format_milli(demand_.milli_cpus));
    }
    if (name == "memory" && demand_.memory_bytes != 0 && *amount != demand_.memory_bytes) {
      conflict(field, "memory", format_bytes(demand_.memory_bytes));
    }
  }

  [[noreturn]] static void conflict(const Field& field, std::string_view key,
                                    std::string_view granted) {
    field.refuse(fmt::format(
        "this conflicts with resource_spec, where {} is {}; remove it and set {} there instead",
        key, granted, key));
  }

  Demand demand_;
  std::string_view gpu_resource_;
  bool is_worker_;
};

void check_environment(const Field& env, bool is_worker, bool has_gpus) {
  for (const Field& variable : env.elements()) {
    const Field name = variable["name"];
    const auto is_literally = [&](std::string_view value) {
      return variable["value"].text() == value && !variable["valueFrom"].present();
    };
    const auto refuse = [&](std::string_view why) {
      variable.refuse(fmt::format("{} {}", name.text(), why));
    };
    if (name.text() == kNvidiaDevicesVariable && (has_gpus || !is_literally("void"))) {
      refuse("would override the grant; remove it and set num_of_gpus in resource_spec");
    }
    // With GPUs it only chooses among them, which is the worker's own affair.
    if (name.text() == kCudaDevicesVariable && !has_gpus && !is_literally("")) {
      refuse("is kept empty in a container that is granted no GPU; remove it");
    }
    if (is_worker && (name.text() == kNameVariable || name.text() == kAttemptVariable)) {
      refuse("is set by the controller; remove it");
    }
  }
}

void check_no_restart(const Field& owner, bool may_be_sidecar) {
  constexpr std::string_view kWhy =
      "an attempt runs only once; remove it, and set spec.retries to run again after a failure";
  const Field policy = owner["restartPolicy"];
  const bool sidecar = may_be_sidecar && policy.text() == "Always";
  if (!policy.text().empty() && policy.text() != "Never" && !sidecar) policy.refuse(kWhy);
  if (const Field rules = owner["restartPolicyRules"]; !rules.elements().empty()) {
    rules.refuse(kWhy);
  }
}

void check_container(const Field& container, ContainerRole role, const Demand& demand,
                     std::string_view gpu_resource) {
  const bool is_worker = role == ContainerRole::Worker;
  if (const Field name = container["name"]; name.text().empty()) {
    name.refuse("every container needs a name; add one");
  }
  if (const Field privileged = container["securityContext"]["privileged"]; privileged.flag()) {
    privileged.refuse(fmt::format(
        "a privileged container sees every GPU and can start processes outside the pod, {}, and "
        "add what it needs to capabilities.add, such as IPC_LOCK for RDMA or SYS_PTRACE to profile",
        kUnprovable));
  }
  check_no_restart(container, role == ContainerRole::Init);
  ResourceCheck(demand, gpu_resource, is_worker)(container["resources"]);
  std::ignore = container["resources"]["claims"].elements();
  for (const Field& mount : container["volumeMounts"].elements()) {
    const Field volume = mount["name"];
    if (volume.text() == kEnvGuardVolume)
      volume.refuse("this name is the controller's; use another");
  }
  std::ignore = container["envFrom"].elements();
  check_environment(container["env"], is_worker, is_worker && demand.gpus > 0);
}

void check_pod_spec(const Field& spec, const TaskSpec& task, std::string_view gpu_resource) {
  const Demand& demand = task.needs.demand;
  if (const Field host_pid = spec["hostPID"]; host_pid.flag()) {
    host_pid.refuse(fmt::format(
        "with it the worker's processes can outlive the pod, {}, and set shareProcessNamespace if "
        "its containers must see each other's",
        kUnprovable));
  }
  if (const Field node = spec["nodeName"]; !node.text().empty()) {
    node.refuse("this bypasses placement; use a nodeSelector on kubernetes.io/hostname instead");
  }
  for (const Field& claim : spec["resourceClaims"].elements()) {
    const Field name = claim["name"];
    if (name.text() == kGpuClaim) name.refuse("this name is the controller's; use another");
  }
  for (const Field& gate : spec["schedulingGates"].elements()) {
    const Field name = gate["name"];
    check_not_reserved(name.text(), name);
  }
  std::ignore = spec["volumes"].elements();
  check_no_restart(spec, false);
  ResourceCheck(demand, gpu_resource, false)(spec["resources"]);

  const std::vector<Field> containers = spec["containers"].elements();
  if (containers.empty()) spec["containers"].refuse("there is no worker; add a container");
  const std::size_t worker = index_of_container(spec.json(), task.container);
  if (worker == containers.size()) {
    throw InvalidInput(
        "spec.workerContainer: the template has no container of this name; use one of its names");
  }
  for (const Field& container : containers) {
    const auto role =
        &container == &containers[worker] ? ContainerRole::Worker : ContainerRole::Main;
    check_container(container, role, demand, gpu_resource);
  }
  for (const Field& container : spec["initContainers"].elements()) {
    check_container(container, ContainerRole::Init, demand, gpu_resource);
  }
}

}  // namespace

void check_template(const Field& pod_template, const TaskSpec& spec,
                    std::string_view gpu_resource) {
  if (deeper_than(pod_template.json(), kMaxDepth)) {
    pod_template.refuse(fmt::format("it nests more than {} deep; no pod does", kMaxDepth));
  }
  for (const auto& [key, field] : pod_template.members()) {
    if (key != "metadata" && key != "spec") {
      field.refuse("a template takes only metadata and spec; move it under spec, or remove it");
    }
  }
  check_metadata(pod_template["metadata"]);
  check_pod_spec(pod_template["spec"], spec, gpu_resource);
}

void check_no_killing_probe(const Field& worker) {
  for (const char* name : {"livenessProbe", "startupProbe"}) {
    const Field probe = worker[name];
    if (!probe.present()) continue;
    probe.refuse(
        "a worker that this probe stops can exit with 0, and nothing would tell that from a "
        "success; use spec.timeouts.runSeconds, or add spec.staging, whose runner sees the signal");
  }
}

}  // namespace taskworker::api
