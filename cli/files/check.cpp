#include "cli/files/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/share.hpp"
#include "api/spec.hpp"
#include "cli/arguments.hpp"
#include "cli/files/schema.hpp"
#include "cli/files/spelling.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

constexpr std::size_t kMostSites = 1024;  // As in the CRD. Each is resolved against all the others.
constexpr std::size_t kMostFindings = 100;

// How much of `path` names this child, or 0.
std::size_t step_length(std::string_view path, const Value& parent, std::size_t index) {
  const auto length_if_named = [&](const std::string& step) {
    if (!path.starts_with(step)) return std::size_t{0};
    const char next = path.size() > step.size() ? path[step.size()] : ' ';
    return std::isalnum(static_cast<unsigned char>(next)) != 0 || next == '_' ? 0 : step.size();
  };
  if (parent.json.is_array()) return length_if_named(fmt::format("[{}]", index));
  const std::string& key = parent.children[index].key;
  const std::string quoted = rv1::quote(key);
  return std::max({length_if_named(key), length_if_named("." + key),
                   length_if_named("[" + quoted + "]"),
                   length_if_named(" has the field " + quoted)});
}

// The line of the deepest field below `value` that a message starts with, as does
// `spec.containers[0].image: ...` or `resource_spec["@default"] has the field "gpus"`.
int line_of(const Value& value, std::string_view message) {
  const Value* next = nullptr;
  std::size_t longest = 0;
  for (std::size_t index = 0; index < value.children.size(); ++index) {
    if (const std::size_t length = step_length(message, value, index); length > longest) {
      longest = length;
      next = &value.children[index];
    }
  }
  return next ? line_of(*next, message.substr(longest)) : value.line;
}

// Gives the site the amounts of its launcher_spec as a k8s block, as our FLARE components do.
// Returns the last of them, or null.
const Value* add_launcher_amounts(api::Json& needs, const Value& launchers,
                                  const std::string& site) {
  api::Json amounts;
  const Value* last = nullptr;
  for (const Value* entry : {&launchers["default"], &launchers[site]}) {
    for (const Value& field : (*entry)["k8s"].children) {
      if (!field.key.starts_with("cpu") && !field.key.starts_with("memory") &&
          field.key != "num_of_gpus")
        continue;
      amounts[field.key] = field.to_json();
      last = &field;
    }
  }
  if (!last || !(needs.is_null() || needs.is_object())) return nullptr;
  api::Json& own = needs[site];
  if (own.is_null()) own = api::Json::object();
  const auto has = [&](const char* launcher) { return own.contains(launcher); };
  if (std::ranges::none_of(std::array{"process", "k8s", "docker", "slurm"}, has))
    own = {{"process", own}};
  own["k8s"].merge_patch(amounts);
  return last;
}

class FileCheck {
 public:
  explicit FileCheck(api::Settings settings) : settings_(std::move(settings)) {}

  CheckReport run(std::string_view bytes) {
    try {
      for (const Value& document : kube::read_documents(bytes)) check_document(document);
    } catch (const FileError& problem) {
      error(problem.line(), problem.what());
    }
    if (report_.ok() && report_.resolutions.empty() && report_.shares.empty()) {
      error(1, "there is no TaskWorker, GPUShare or FLARE meta.json here");
    }
    return std::move(report_);
  }

 private:
  void check_document(const Value& document) {
    const std::string& kind = document["kind"].text;
    if (kind == "List" || kind == "TaskWorkerList" || kind == "GPUShareList") {
      for (const Value& item : document["items"].children) check_document(item);
      return;
    }
    ++report_.objects;
    if (!document.json.is_object()) {
      return error(document.line, "expected a mapping of keys to values, such as kind: TaskWorker");
    }
    const bool manifest = document["kind"].present() || document["apiVersion"].present() ||
                          document["spec"].present();
    if (!manifest) return check_job(document);
    if (likely_meant(kind, {"GPUShare"})) return check_share(document);
    // A task with a misspelt kind must not be skipped as something else.
    const bool other_of_ours =
        kind == "NodeInventory" || kind == "Attestation" || kind == "Tombstone";
    const bool ours = document["apiVersion"].text.starts_with(api::kReservedPrefix);
    if ((ours && !other_of_ours) || kind.empty() || likely_meant(kind, {"TaskWorker"})) {
      check_task(document);
    }
  }

  void check_type(const Value& object, const char* kind) {
    for (const auto& [key, expected] :
         {std::pair{"kind", kind}, std::pair{"apiVersion", api::kApiVersion}}) {
      if (object[key].text == expected) continue;
      error(line_of(object, key), fmt::format("{} must be {}", key, expected));
    }
  }

  void check_name(const Value& metadata, const char* key, decltype(checked_name)* checked) {
    try {
      if (metadata[key].present()) checked(metadata[key].text, fmt::format("metadata.{}", key));
    } catch (const UsageError& problem) {
      error(metadata[key].line, problem.what());
    }
  }

  void check_identity(const Value& task) {
    check_type(task, "TaskWorker");
    const Value& metadata = task["metadata"];
    check_name(metadata, "name", checked_name);
    check_name(metadata, "namespace", checked_namespace);
    if (!metadata["name"].present() && !metadata["generateName"].present()) {
      error(line_of(task, "metadata"), "metadata needs a name or a generateName");
    }
  }

  void check_share(const Value& share) {
    const std::size_t errors_before = errors_;
    check_type(share, "GPUShare");
    const Value& metadata = share["metadata"];
    check_name(metadata, "name", checked_namespace);
    if (!metadata["name"].present()) {
      error(line_of(share, "metadata"), "metadata needs a name: that of the namespace");
    }
    if (metadata["namespace"].present()) {
      warn(metadata["namespace"].line,
           "metadata.namespace is ignored; a GPUShare is for the namespace that it is named after");
    }
    for (const FileError& problem : check_against_share_schema(share)) {
      error(problem.line(), problem.what());
    }
    if (errors_ == errors_before) report_.shares.push_back(api::decode_share(share.to_json()));
  }

  void check_task(const Value& task) {
    const std::size_t errors_before = errors_;
    check_identity(task);
    for (const FileError& problem : check_against_task_schema(task)) {
      error(problem.line(), problem.what());
    }
    if (errors_ > errors_before) return;
    report_.tasks.push_back(task);

    const Value& spec = task["spec"];
    const Value& metadata = task["metadata"];
    const std::string& name = metadata[metadata["name"].present() ? "name" : "generateName"].text;
    const std::string role = spec["role"].present() ? spec["role"].text : "Task";
    const std::string& own_site = spec["site"].text;
    if (!own_site.empty() && !settings_.site.empty() && own_site != settings_.site) {
      warn(spec["site"].line, fmt::format("spec.site is {}, so --site does not apply to this task",
                                          rv1::quote(own_site)));
    }
    // Messages about a resource spec leave out the leading "spec.".
    const auto line_for = [&](const std::string& message) {
      return line_of(message.starts_with("spec.") ? task : spec, message);
    };
    const api::Json object = task.to_json();
    const Value& needs = spec[role == "Coordinator" ? "cj_resource_spec" : "resource_spec"];
    for (const std::string& site : own_site.empty() ? sites_in(needs) : std::vector{own_site}) {
      api::Settings at_site = settings_;
      at_site.site = site;
      const TaskSpec decoded = api::decode_spec(object, at_site);
      for (const std::string& warning : decoded.warnings) warn(line_for(warning), warning);
      if (decoded.problem) {
        error(line_for(*decoded.problem), *decoded.problem);
      } else {
        report_.resolutions.push_back(
            {name, role, site, decoded.needs.demand, decoded.needs.nodes});
      }
    }
  }

  // A job may have keys of its own, so only near misses of ours are errors.
  void check_job(const Value& job) {
    const std::vector<std::string> ours{"resource_spec", "cj_resource_spec"};
    bool is_job = job["deploy_map"].present() || job["min_clients"].present();
    for (const Value& member : job.children) {
      const auto meant = likely_meant(member.key, ours);
      is_job = is_job || meant;
      if (!meant || meant == member.key) continue;
      return error(member.line, fmt::format("nothing reads {}; did you mean \"{}\"?",
                                            rv1::quote(member.key), *meant));
    }
    if (!is_job) {
      return error(job.line,
                   "this has neither the kind of a manifest, nor the resource_spec or "
                   "deploy_map of a FLARE meta.json");
    }
    resolve_job(job, "resource_spec", "Task", resolve_resource_spec, job["launcher_spec"]);
    if (job["cj_resource_spec"].present()) {
      resolve_job(job, "cj_resource_spec", "Coordinator", resolve_coordinator_spec, {});
    }
  }

  void resolve_job(const Value& job, const char* key, const char* role,
                   ResolvedSpec (*resolve)(const api::Json&, std::string_view),
                   const Value& launchers) {
    std::vector<std::string> sites = sites_in(job[key]);
    for (const std::string& site : sites_in(launchers)) {
      const std::string name = site == "default" ? "" : site;
      if (!launchers.children.empty() && std::ranges::count(sites, name) == 0)
        sites.push_back(name);
    }
    for (const std::string& site : sites) {
      api::Json needs = job[key].to_json();
      const std::string entry = site.empty() ? "any site" : site;
      const Value* amount = add_launcher_amounts(needs, launchers, entry);
      try {
        const ResolvedSpec resolved = resolve(needs, amount ? entry : site);
        for (const std::string& warning : resolved.warnings) warn(line_of(job, warning), warning);
        report_.resolutions.push_back({job["name"].text, role, site, resolved.demand});
      } catch (const InvalidInput& problem) {
        const std::string message = problem.what();
        if (amount && message.find(".k8s") != std::string::npos) {
          error(amount->line, "launcher_spec counts as the site's k8s block, and " + message);
        } else {
          error(line_of(job, message), message);
        }
      }
    }
  }

  std::vector<std::string> sites_in(const Value& needs) {
    if (needs.children.size() > kMostSites) {
      error(needs.line, fmt::format("{} must have at most {} entries", needs.key, kMostSites));
      return {};
    }
    if (!settings_.site.empty() || needs.children.empty()) return {settings_.site};
    std::vector<std::string> sites;
    for (const Value& entry : needs.children) {
      sites.push_back(entry.key == "@default" ? "" : entry.key);
    }
    std::ranges::sort(sites);
    return sites;
  }

  void error(int line, std::string message) {
    add({Finding::Severity::Error, line, std::move(message)}, ++errors_ <= kMostFindings);
  }

  void warn(int line, std::string message) {
    add({Finding::Severity::Warning, line, std::move(message)}, ++warnings_ <= kMostFindings);
  }

  void add(Finding finding, bool has_room) {
    std::vector<Finding>& findings = report_.findings;
    if (!has_room || std::ranges::count(findings, finding) > 0) return;
    const auto place = std::ranges::upper_bound(findings, finding.line, {}, &Finding::line);
    findings.insert(place, std::move(finding));
  }

  api::Settings settings_;
  CheckReport report_;
  std::size_t errors_ = 0;
  std::size_t warnings_ = 0;
};

}  // namespace

std::string Finding::str(const std::string& file) const {
  return fmt::format("{}:{}: {}: {}", file, line, severity == Severity::Error ? "error" : "warning",
                     message);
}

bool CheckReport::ok() const {
  return std::ranges::count(findings, Finding::Severity::Error, &Finding::severity) == 0;
}

CheckReport check_file(std::string_view bytes, const api::Settings& settings,
                       std::string_view path) {
  CheckReport report = FileCheck(settings).run(bytes);
  // Some HOCON is JSON too.
  if (!report.ok() && (path.ends_with(".conf") || path.ends_with(".conf.default"))) {
    report.findings.insert(report.findings.begin(),
                           {Finding::Severity::Error, 1,
                            "FLARE reads a .conf file as HOCON, and this reads only JSON and YAML; "
                            "convert it with: pyhocon -i meta.conf -f json -o meta.json"});
  }
  return report;
}

}  // namespace taskworker::cli
