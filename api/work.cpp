#include "api/work.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "api/field.hpp"
#include "api/limits.hpp"
#include "api/pod_builder.hpp"
#include "api/pod_load.hpp"
#include "api/scheduling.hpp"
#include "api/staging.hpp"
#include "api/template_checks.hpp"
#include "api/text.hpp"

namespace taskworker::api {
namespace {

bool is_mutable_field(std::string_view key, const Json& spec) {
  if (key == "template") return spec.contains("reservation");
  return key == "cancel" || key == "priority" || key == "ttlSecondsAfterFinished" ||
         key == "receipt";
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

void resolve_demand(const Json& task, const Settings& settings, Work& work) {
  const Json& spec = member(task, "spec");
  const std::string& named = as_text(member(spec, "site"));
  const std::string& site = named.empty() ? settings.site : named;
  const Json with_nulls = resource_spec_with_nulls(task);
  ResolvedSpec resolved =
      is_coordinator(spec)
          ? resolve_coordinator_spec(member(spec, "cj_resource_spec"), site)
          : resolve_resource_spec(with_nulls.is_null() ? member(spec, "resource_spec") : with_nulls,
                                  site);
  work.needs.demand = resolved.demand;
  work.warnings = std::move(resolved.warnings);
}

void resolve_constraints(const Field& written, const Settings& settings, Work& work) {
  if (!written.present() || written.json().empty()) return;
  if (settings.passthrough) {
    written.refuse(
        "the controller runs with --admission passthrough, where nothing would enforce "
        "this; use a nodeSelector or node affinity in the template instead");
  }
  try {
    auto parsed = std::make_shared<const rv1::Constraint>(rv1::Constraint::parse(written.json()));
    work.needs.constraints = {compact(written.json()), std::move(parsed)};
  } catch (const rv1::Error& error) {
    written.refuse(
        fmt::format("{}; write a Flux constraint such as {{properties: [a100]}}", error.what()));
  }
}

void resolve_nodes(const Json& spec, const Settings& settings, Work& work) {
  const Field nodes(member(spec, "nodes"), "spec.nodes");
  work.needs.topology_key = as_text(member(spec, "topologyKey"));
  work.torchrun = nodes.present();
  if (!nodes.present()) return;
  const int count = as_int(nodes.json());
  if (count < 1 || count > kMaxNodes)
    nodes.refuse(fmt::format("use a number from 1 to {}", kMaxNodes));
  if (count > 1 && spec.contains("reservation")) {
    nodes.refuse("a reservation has one node; remove one of the two");
  }
  if (count > 1 && settings.passthrough) {
    nodes.refuse(
        "the controller runs with --admission passthrough, where nothing would grant all of them "
        "at once; use one node");
  }
  work.needs.nodes = count;
}

// With no template yet, it needs what the smallest pod of its size would.
void resolve_reservation(const Json& reservation, const Settings& settings, Work& work) {
  work.reserving = as_timeout(member(reservation, "seconds"));
  const Demand& demand = work.needs.demand;
  work.needs.load = {demand.gpus, demand.milli_cpus, demand.memory_bytes, 1};
  if (demand.gpus > 0) work.needs.tolerations = {{settings.gpu_resource, true, "", "NoSchedule"}};
}

void resolve_template(const Field& written, const Field& staging, const Settings& settings,
                      Work& work) {
  Needs& needs = work.needs;
  check_template(written, needs.demand, settings.gpu_resource);
  needs.selectors = read_node_selectors(written["spec"]);
  std::ignore = read_tolerations(written["spec"]);  // They must be well formed to be added to.

  Json prepared = prepare_template(written.json(), needs.demand, settings.gpu_resource);
  if (staging.present()) {
    check_stageable(staging, written, settings);
    add_runner(prepared["spec"], staging["claimName"].text(), settings);
    mask_gpus(prepared["spec"]["initContainers"].back());
  }
  work.volume_claims = read_volume_claims(Field(prepared, "spec.template")["spec"]);
  needs.tolerations = read_tolerations(Field(prepared, "spec.template")["spec"]);
  needs.load = pod_load(prepared, settings.gpu_resource);

  std::string text = compact(prepared);
  if (text.size() > kMaxTemplateBytes) {
    written.refuse(fmt::format("it makes a pod of over {} KiB; move large values to a ConfigMap",
                               kMaxTemplateBytes >> 10));
  }
  text.shrink_to_fit();  // Every task in the cluster keeps one.
  work.pod_template = std::move(text);
}

}  // namespace

Work decode_work(const Json& task, const Settings& settings) {
  const Json& spec = member(task, "spec");
  Work work{.hash = spec_hash(spec),
            .owner = is_coordinator(spec) ? "" : as_text(member(spec, "owner")),
            .lasting = is_coordinator(spec) || as_text(member(spec, "role")) == "Resident",
            .retries = as_int(member(spec, "retries")),
            .timeouts = {.queue = as_timeout(member(spec, "timeouts", "queueSeconds")),
                         .start = as_timeout(member(spec, "timeouts", "startSeconds")),
                         .run = as_timeout(member(spec, "timeouts", "runSeconds"))},
            .staging = member(spec, "staging").is_object()};
  try {
    resolve_demand(task, settings, work);
    resolve_nodes(spec, settings, work);
    resolve_constraints(Field(member(spec, "constraints"), "spec.constraints"), settings, work);
    const Field pod_template(member(spec, "template"), "spec.template");
    if (const Json& reservation = member(spec, "reservation");
        reservation.is_object() && !pod_template.present()) {
      resolve_reservation(reservation, settings, work);
    } else {
      resolve_template(pod_template, Field(member(spec, "staging"), "spec.staging"), settings,
                       work);
    }
  } catch (const InvalidInput& error) {
    work.problem = clip(error.what(), kMaxQuote);
  }
  return work;
}

std::string spec_hash(const Json& spec) {
  // Joined by hand, to spare a copy of the template.
  std::string canonical = "{";
  if (const auto* fields = spec.get_ptr<const Json::object_t*>()) {
    for (const auto& [key, value] : *fields) {
      if (is_mutable_field(key, spec)) continue;
      if (canonical.size() > 1) canonical += ',';
      canonical.append(compact(key)).append(":").append(compact(value));
    }
  }
  canonical += '}';
  return short_hash(canonical);
}

}  // namespace taskworker::api
