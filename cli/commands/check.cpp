#include "cli/files/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "api/quantity.hpp"
#include "cli/commands/all.hpp"
#include "cli/input.hpp"
#include "cli/output/structured.hpp"
#include "cli/output/table.hpp"
#include "cli/views/tenants.hpp"

namespace taskworker::cli {
namespace {

struct CheckFlags {
  std::vector<std::string> paths;
  std::string site;
  std::string gpu_resource;
};

Json encode_resolution(const Resolution& each) {
  return {{"name", each.name},
          {"role", each.role},
          {"site", each.site},
          {"nodes", each.nodes},
          {"gpus", each.demand.gpus},
          {"milliCPU", each.demand.milli_cpus},
          {"memoryBytes", each.demand.memory_bytes},
          {"gpuMemoryMiB", each.demand.gpu_memory_mib}};
}

void print_resolutions(const std::vector<Resolution>& resolutions) {
  const auto if_asked = [](std::int64_t amount, auto format) {
    return or_none(amount > 0 ? format(amount) : "");
  };
  Table table{"NAME", "ROLE", "SITE", "NODES", "GPUS", "GPU-MEMORY", "CPUS", "MEMORY"};
  for (const auto& [name, role, site, demand, nodes] : resolutions) {
    table.add({or_none(name), role, site.empty() ? "@default" : site, std::to_string(nodes),
               std::to_string(demand.gpus),
               if_asked(demand.gpu_memory_mib << 20, api::format_bytes),
               if_asked(demand.milli_cpus, api::format_milli),
               if_asked(demand.memory_bytes, api::format_bytes)});
  }
  table.print();
}

void print_terms(const std::vector<GpuShare>& shares) {
  Table table{"NAMESPACE", "LIMIT", "WEIGHT"};
  for (const auto& [ns, limit, weight, max_priority] : shares) {
    table.add({ns, or_none(limit ? std::to_string(*limit) : ""), std::to_string(weight)});
  }
  table.print();
}

int check_files(const Arguments& arguments, const CheckFlags& flags) {
  const auto& paths = flags.paths;
  if (paths.empty()) throw UsageError("check needs -f FILE, or -f - for standard input");
  if (std::ranges::count(paths, kStandardInput) > 1)
    throw UsageError("-f - can be given only once");
  api::Settings settings{.site = flags.site};
  if (!flags.gpu_resource.empty()) settings.gpu_resource = flags.gpu_resource;

  bool valid = true;
  std::vector<Resolution> resolutions;
  std::vector<GpuShare> shares;
  Json items = Json::array();
  Json terms = Json::array();
  Json findings = Json::array();
  for (const std::string& path : paths) {
    const CheckReport report = check_file(read_bytes(path, kMaxDocumentBytes), settings, path);
    valid = valid && report.ok();
    for (const Finding& finding : report.findings) {
      note(finding.str(input_name(path)));
      const bool is_error = finding.severity == Finding::Severity::Error;
      findings.push_back({{"file", path},
                          {"line", finding.line},
                          {"severity", is_error ? "error" : "warning"},
                          {"message", finding.message}});
    }
    for (const Resolution& each : report.resolutions) {
      resolutions.push_back(each);
      items.push_back(encode_resolution(each));
    }
    for (const GpuShare& each : report.shares) {
      shares.push_back(each);
      terms.push_back(encode_terms(each));
    }
  }
  if (!arguments.output.empty()) {
    print_structured({{"items", items}, {"shares", terms}, {"findings", findings}},
                     arguments.output);
  } else {
    if (!resolutions.empty()) print_resolutions(resolutions);
    if (!resolutions.empty() && !shares.empty()) std::cout << '\n';
    if (!shares.empty()) print_terms(shares);
  }
  return valid ? kSuccess : kFailure;
}

}  // namespace

Action declare_check(CLI::App& app, Arguments& arguments) {
  app.footer(fmt::format("A file is YAML or JSON of at most {} MiB. Other kinds are skipped.",
                         kMaxDocumentBytes >> 20));
  const auto flags = std::make_shared<CheckFlags>();
  app.add_option("-f,--filename", flags->paths, "A file, or - for standard input")
      ->type_name("FILE")
      ->allow_extra_args(false)
      ->take_all();
  app.add_option("--site", flags->site, "The controller's --site (default: each site in the file)")
      ->type_name("SITE");
  app.add_option("--gpu-resource", flags->gpu_resource, "The controller's --gpu-resource")
      ->type_name("NAME");
  add_output(app, arguments);
  return [&arguments, flags] { return check_files(arguments, *flags); };
}

}  // namespace taskworker::cli
