#include "api/spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "api/field.hpp"
#include "api/limits.hpp"
#include "api/pod_builder.hpp"
#include "api/pod_load.hpp"
#include "api/scheduling.hpp"
#include "api/staging.hpp"
#include "api/template_checks.hpp"
#include "api/text.hpp"
#include "api/worker_container.hpp"

namespace taskworker::api {
namespace {

// In the order of their names. Where keys are given, only those count.
struct HashedField {
  std::string_view name;
  std::array<std::string_view, 3> keys;
};
constexpr std::array<HashedField, 14> kHashedFields{{
    {"cj_resource_spec"},
    {"constraints"},
    {"nodes"},
    {"owner"},
    {"reservation", {"nodeSelector", "seconds", "tolerations"}},
    {"resource_spec"},
    {"retries"},
    {"role"},
    {"site"},
    {"staging", {"claimName"}},
    {"template"},
    {"timeouts", {"queueSeconds", "runSeconds", "startSeconds"}},
    {"topologyKey"},
    {"workerContainer"},
}};

std::string hashed_text(const HashedField& field, const Json& value) {
  if (field.keys[0].empty() || !value.is_object()) return compact(value);
  Json kept = Json::object();
  for (const std::string_view key : field.keys) {
    if (value.contains(key)) kept[std::string(key)] = member(value, key);
  }
  return compact(kept);
}

std::optional<Seconds> as_timeout(const Json& value) {
  if (as_int(value) <= 0) return std::nullopt;
  return Seconds(as_int(value));
}

// `kubectl apply` drops nulls before it sends an object, so `num_of_gpus: null` would silently
// inherit the default. Its annotation still has the resource_spec as written; otherwise, null.
Json resource_spec_with_nulls(const Json& task) {
  const std::string& applied = as_text(
      member(task, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"));
  if (applied.find(":null") == std::string::npos) return nullptr;
  const Json manifest = Json::parse(applied, nullptr, /*allow_exceptions=*/false);
  const Json& written = member(manifest, "spec", "resource_spec");
  if (!written.is_object() || deeper_than(written, kMaxDepth)) return nullptr;

  Json without_nulls = Json::object();
  without_nulls.merge_patch(written);
  // If they differ, the annotation was copied from another object.
  return without_nulls == member(task, "spec", "resource_spec") ? written : Json();
}

bool is_coordinator(const Json& spec) { return as_text(member(spec, "role")) == "Coordinator"; }

void resolve_demand(const Json& task, const std::string& default_site, TaskSpec& resolved) {
  const Json& spec = member(task, "spec");
  const std::string& named = as_text(member(spec, "site"));
  const std::string& site = named.empty() ? default_site : named;
  const Json with_nulls = resource_spec_with_nulls(task);
  ResolvedSpec found =
      is_coordinator(spec)
          ? resolve_coordinator_spec(member(spec, "cj_resource_spec"), site)
          : resolve_resource_spec(with_nulls.is_null() ? member(spec, "resource_spec") : with_nulls,
                                  site);
  resolved.needs.demand = found.demand;
  resolved.warnings = std::move(found.warnings);
}

void resolve_constraints(const Field& written, TaskSpec& resolved) {
  if (!written.present() || written.json().empty()) return;
  try {
    auto parsed = std::make_shared<const rv1::Constraint>(rv1::Constraint::parse(written.json()));
    resolved.needs.constraints = {compact(written.json()), std::move(parsed)};
  } catch (const rv1::Error& error) {
    written.refuse(
        fmt::format("{}; write a Flux constraint such as {{properties: [a100]}}", error.what()));
  }
}

void check_nodes(const Json& spec) {
  const Field nodes(member(spec, "nodes"), "spec.nodes");
  if (!nodes.present()) return;
  const int count = as_int(nodes.json());
  if (count < 1 || count > kMaxNodes)
    nodes.refuse(fmt::format("use a number from 1 to {}", kMaxNodes));
  if (count > 1 && spec.contains("reservation")) {
    nodes.refuse("a reservation has one node; remove one of the two");
  }
}

// Why a task cannot run under passthrough, if it cannot.
std::optional<std::string> passthrough_problem(const TaskSpec& resolved) {
  if (resolved.needs.nodes > 1) {
    return "spec.nodes: the controller runs with --admission passthrough, where nothing would "
           "grant all of them at once; use one node";
  }
  if (!resolved.needs.constraints.parsed) return std::nullopt;
  return "spec.constraints: the controller runs with --admission passthrough, where nothing would "
         "enforce this; use a nodeSelector or node affinity in the template instead";
}

// A task that was once accepted waits for its flags to come back.
void check_flags(const Json& task, const std::optional<FirstSeen>& first, const Settings& settings,
                 TaskSpec& resolved) {
  if (first && first->gpu_resource != settings.gpu_resource &&
      (resolved.needs.demand.gpus > 0 || resolved.problem)) {
    resolved.problem.reset();
    resolved.missing = "it was first seen under another --gpu-resource, " +
                       clip(first->gpu_resource, kMaxName) + "; restore that";
  } else if (resolved.problem) {
    // With no flags on record, only its status shows that it had a site once.
    const bool has_no_site = settings.site.empty() && !member(task, "spec").contains("site");
    if (!first && has_no_site &&
        as_int(member(task, "status", "requestedGPUs")) > resolved.needs.demand.gpus) {
      resolved.problem.reset();
    }
  } else if (auto problem = settings.passthrough ? passthrough_problem(resolved) : std::nullopt) {
    if (first || member(task, "status", "specHash").is_string()) {
      resolved.missing = "its nodes or constraints need --admission managed; restore that";
    } else {
      resolved.problem = std::move(problem);
    }
  } else if (resolved.staging && settings.runner_image.empty()) {
    resolved.missing =
        "staging needs an image with taskworker-run; start the controller with --runner-image";
  }
}

// With no template yet, it needs what the smallest pod of its size would.
void resolve_reservation(const Field& reservation, const Settings& settings, TaskSpec& resolved) {
  resolved.reserving = as_timeout(reservation["seconds"].json());
  SchedulingSpec& needs = resolved.needs;
  needs.load = {needs.demand.gpus, needs.demand.milli_cpus, needs.demand.memory_bytes, 1};
  needs.selectors = read_node_selectors(reservation);
  needs.tolerations = read_tolerations(reservation);
  if (needs.demand.gpus > 0)
    needs.tolerations.push_back({settings.gpu_resource, true, "", "NoSchedule"});
}

// Otherwise the pod could not follow its reservation to that node.
void inherit_placement(Json& pod_spec, const Field& reservation) {
  for (const auto& [key, value] : reservation["nodeSelector"].members()) {
    pod_spec["nodeSelector"].emplace(key, value.text());
  }
  for (const Field& toleration : reservation["tolerations"].elements()) {
    pod_spec["tolerations"].push_back(toleration.json());
  }
}

void resolve_template(const Field& written, const Field& staging, const Field& reservation,
                      const Settings& settings, TaskSpec& resolved) {
  check_template(written, resolved, settings.gpu_resource);
  // They must be well formed to be added to.
  std::ignore = read_node_selectors(written["spec"]);
  std::ignore = read_tolerations(written["spec"]);

  Json prepared = prepare_template(written.json(), resolved, settings.gpu_resource);
  Json& pod_spec = prepared["spec"];
  inherit_placement(pod_spec, reservation);
  const Field worker =
      written["spec"]["containers"].elements().at(index_of_container(pod_spec, resolved.container));
  if (staging.present()) {
    check_stageable(staging, written["spec"], worker);
    add_runner(pod_spec, container_named(pod_spec, resolved.container), staging["claimName"].text(),
               settings);
    mask_gpus(pod_spec["initContainers"].back());
  } else {
    check_no_killing_probe(worker);
  }
  const Field whole(pod_spec, "spec.template.spec");
  resolved.volume_claims = read_volume_claims(whole);
  resolved.device_claims = read_device_claims(whole);
  resolved.runtime_class = whole["runtimeClassName"].text();
  resolved.needs.selectors = read_node_selectors(whole);
  resolved.needs.tolerations = read_tolerations(whole);
  resolved.needs.load = pod_load(prepared, settings.gpu_resource);

  std::string text = compact(prepared);
  if (text.size() > kMaxTemplateBytes) {
    written.refuse(fmt::format("it makes a pod of over {} KiB; move large values to a ConfigMap",
                               kMaxTemplateBytes >> 10));
  }
  text.shrink_to_fit();  // Every task in the cluster keeps one.
  resolved.pod_template = std::move(text);
}

}  // namespace

std::optional<FirstSeen> first_seen(const Json& task) {
  const Json record = annotation_of(task, kFirstSeenAnnotation);
  if (record.is_null() || as_text(member(record, "uid")) != ref_of(task).uid.str()) return {};
  return FirstSeen{as_text(member(record, "site")), as_text(member(record, "gpuResource"))};
}

TaskSpec decode_spec(const Json& task, const Settings& settings) {
  const Json& spec = member(task, "spec");
  const auto first = first_seen(task);
  // All that a running attempt is judged by is set here, whatever is found wrong below.
  TaskSpec resolved{
      .hash = spec_hash(spec),
      .owner = is_coordinator(spec) ? "" : as_text(member(spec, "owner")),
      .lasting = is_coordinator(spec) || as_text(member(spec, "role")) == "Resident",
      .preemptible = is_true(member(spec, "preemptible")),
      .keep_pod = member(spec, "keepPod") != false,
      .retries = as_int(member(spec, "retries")),
      .timeouts = {.queue = as_timeout(member(spec, "timeouts", "queueSeconds")),
                   .start = as_timeout(member(spec, "timeouts", "startSeconds")),
                   .run = as_timeout(member(spec, "timeouts", "runSeconds"))},
      .needs = {.nodes = std::clamp(as_int(member(spec, "nodes")), 1, kMaxNodes),
                .topology_key = as_text(member(spec, "topologyKey"))},
      .torchrun = !member(spec, "nodes").is_null(),
      .container = worker_name(spec, first ? first->gpu_resource : settings.gpu_resource)};
  if (const Json& staging = member(spec, "staging"); staging.is_object()) {
    resolved.staging = as_text(member(staging, "claimName"));
  }
  try {
    resolve_demand(task, first ? first->site : settings.site, resolved);
    check_nodes(spec);
    resolve_constraints(Field(member(spec, "constraints"), "spec.constraints"), resolved);
    const Field pod_template(member(spec, "template"), "spec.template");
    const Field reservation(member(spec, "reservation"), "spec.reservation");
    if (reservation.json().is_object() && !pod_template.present()) {
      resolve_reservation(reservation, settings, resolved);
    } else {
      resolve_template(pod_template, Field(member(spec, "staging"), "spec.staging"), reservation,
                       settings, resolved);
    }
  } catch (const InvalidInput& error) {
    resolved.problem = clip(error.what(), kMaxQuote);
  }
  check_flags(task, first, settings, resolved);
  return resolved;
}

std::string spec_hash(const Json& spec) {
  // Joined by hand, to spare a copy of the template.
  std::string canonical = "{";
  for (const HashedField& field : kHashedFields) {
    const bool may_follow = field.name == "template" && spec.contains("reservation");
    if (!spec.contains(field.name) || may_follow) continue;
    if (canonical.size() > 1) canonical += ',';
    canonical.append("\"").append(field.name).append("\":");
    canonical.append(hashed_text(field, member(spec, field.name)));
  }
  canonical += '}';
  return short_hash(canonical);
}

}  // namespace taskworker::api
