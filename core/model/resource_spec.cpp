#include "core/model/resource_spec.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <utility>

#include "core/model/spelling.hpp"
#include "core/rv1/error.hpp"

namespace taskworker {
// Named, so that these short names cannot collide with another file's in a unity build.
namespace flare_spec {
namespace {

using Keys = std::span<const std::string_view>;

constexpr std::string_view kDefault = "@default";
constexpr std::string_view kGpus = "num_of_gpus";
constexpr std::string_view kCpus = "num_of_cpus";
constexpr std::string_view kMemory = "memory";
constexpr std::string_view kGpuMemory = "mem_per_gpu_in_GiB";

constexpr std::array kDefaultKeys = {kGpus, kCpus, kMemory};
constexpr std::array kSiteKeys = {kGpus, kCpus, kMemory, kGpuMemory};
constexpr std::array<std::string_view, 4> kLaunchers = {"process", "k8s", "docker", "slurm"};
// The last three are not resources: the pod template and the timeouts take their place.
constexpr std::array<std::string_view, 6> kK8sKeys = {kGpus,   "cpu",         kMemory,
                                                      "image", "python_path", "pending_timeout"};

constexpr std::int64_t kCoordinatorMilliCpus = 250;
constexpr std::int64_t kCoordinatorMemoryBytes = std::int64_t{512} << 20;

enum class Subject { kWorker, kCoordinator };

// A value in the spec, and its path for messages.
struct Field {
  const nlohmann::json& json;
  std::string path;

  std::optional<Field> find(std::string_view key) const {
    const auto found = json.find(key);
    if (found == json.end()) return std::nullopt;
    return Field{*found, fmt::format("{}.{}", path, key)};
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw InvalidInput(fmt::format("{} {}", path, problem));
  }

  [[noreturn]] void fail_expecting(std::string_view expected) const {
    const std::string found = json.is_string()       ? rv1::quote(json.get<std::string>())
                              : json.is_structured() ? fmt::format("an {}", json.type_name())
                                                     : json.dump();
    fail(fmt::format("must be {}, not {}", expected, found));
  }
};

// Unlike in a Demand, an explicit zero differs from a field that is not there.
struct Request {
  std::optional<int> gpus;
  std::optional<std::int64_t> milli_cpus;
  std::optional<std::int64_t> memory_bytes;
  std::optional<std::int64_t> gpu_memory_mib;
};

bool is_one_of(std::string_view key, Keys keys) {
  return std::ranges::find(keys, key) != keys.end();
}

// The key that `written` is probably a misspelling or an abbreviation of.
std::optional<std::string_view> likely_key(std::string_view written, Keys keys) {
  const std::string typo = lower_case(written.substr(0, 64));
  const auto distance = [&](std::string_view key) { return edit_distance(typo, key); };
  const std::string_view closest = std::ranges::min(keys, {}, distance);
  if (distance(closest) <= closest.size() / 3) return closest;
  for (const std::string_view key : keys) {
    if (typo.size() >= 3 && lower_case(key).find(typo) != std::string::npos) return key;
  }
  return std::nullopt;
}

void check_keys(const Field& object, Keys allowed) {
  for (const auto& item : object.json.items()) {
    if (is_one_of(item.key(), allowed)) continue;
    const auto meant = likely_key(item.key(), allowed);
    object.fail(fmt::format("has the field {}, which cannot be enforced; {}",
                            rv1::quote(item.key()),
                            meant ? fmt::format("did you mean \"{}\"?", *meant)
                                  : fmt::format("remove it, or use {}", fmt::join(allowed, ", "))));
  }
}

void check_object(const Field& field) {
  if (!field.json.is_object()) field.fail_expecting("an object, such as {\"num_of_gpus\": 1}");
}

// Compared as a double, which no JSON number overflows. Not a number lies in no range.
bool is_number_within(const nlohmann::json& json, double least, double most) {
  return json.is_number() && json.get<double>() >= least && json.get<double>() <= most;
}

int read_integer(const Field& field, int least, int most) {
  if (!field.json.is_number_integer() || !is_number_within(field.json, least, most)) {
    field.fail_expecting(fmt::format("an integer from {} to {}", least, most));
  }
  return field.json.get<int>();
}

std::int64_t to_milli_cpus(double cpus, const Field& source) {
  if (!(cpus > 0 && cpus <= kMaxCpus)) {
    source.fail_expecting(fmt::format("a number of CPUs above 0 and at most {}", kMaxCpus));
  }
  // 2.007 * 1000 comes out a little above 2007, which must not round up.
  constexpr double kTolerance = 1e-6;
  return std::max<std::int64_t>(1, std::llround(std::ceil(cpus * 1000 - kTolerance)));
}

std::int64_t read_fractional_cpus(const Field& field) {
  return to_milli_cpus(field.json.is_number() ? field.json.get<double>() : 0, field);
}

// A number, or text such as "1.5" or "500m".
std::int64_t read_k8s_cpus(const Field& field) {
  if (!field.json.is_string()) return read_fractional_cpus(field);
  const auto& text = field.json.get_ref<const std::string&>();
  double number = 0;
  const char* end = text.data() + text.size();
  const std::string_view unit(std::from_chars(text.data(), end, number).ptr, end);
  return to_milli_cpus(unit.empty() ? number : unit == "m" ? number / 1000 : 0, field);
}

std::int64_t read_memory(const Field& field) {
  const std::string text = field.json.is_string() ? field.json.get<std::string>() : "";
  std::uint64_t amount = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, amount);
  const std::string_view unit(stop, end);
  const int shift = unit == "Mi" ? 20 : unit == "Gi" ? 30 : unit == "Ti" ? 40 : 0;
  if (error == std::errc::invalid_argument || text.starts_with('0') || shift == 0) {
    field.fail_expecting("a whole number from 1 followed by Mi, Gi or Ti, such as \"8Gi\"");
  }
  if (error != std::errc() || amount > (std::uint64_t{kMaxMemoryTib} << 40 >> shift)) {
    field.fail_expecting(fmt::format("at most {}Ti", kMaxMemoryTib));
  }
  return static_cast<std::int64_t>(amount << shift);
}

std::int64_t read_gpu_memory(const Field& field) {
  if (!is_number_within(field.json, 0, kMaxGpuMemoryGib)) {
    field.fail_expecting(fmt::format("a number from 0 to {}", kMaxGpuMemoryGib));
  }
  return std::llround(std::ceil(field.json.get<double>() * 1024));
}

// `request` with the fields that `object` sets replaced.
Request overridden(Request request, const Field& object, Subject subject) {
  if (const auto field = object.find(kGpus)) request.gpus = read_integer(*field, 0, kMaxGpus);
  if (const auto field = object.find(kCpus)) {
    request.milli_cpus = subject == Subject::kCoordinator
                             ? read_fractional_cpus(*field)
                             : std::int64_t{1000} * read_integer(*field, 1, kMaxCpus);
  }
  if (const auto field = object.find(kMemory)) request.memory_bytes = read_memory(*field);
  if (const auto field = object.find(kGpuMemory)) request.gpu_memory_mib = read_gpu_memory(*field);
  return request;
}

bool has_launcher_blocks(const Field& entry) {
  return std::ranges::any_of(kLaunchers, [&](auto name) { return entry.json.contains(name); });
}

// FLARE lets a launcher's block repeat the GPU count of "process", and nothing else.
void check_conflicts(const Field& entry, const Request& portable) {
  const auto refuse_if_set = [](const std::optional<Field>& native, bool set, auto portable_key) {
    if (!native || !set) return;
    native->fail(fmt::format("conflicts with {} in \"@default\" or \"process\"; keep one of them",
                             portable_key));
  };
  const auto process = entry.find("process");
  const bool process_counts_gpus = process && process->find(kGpus);
  for (const std::string_view launcher : {"k8s", "docker"}) {
    const auto block = entry.find(launcher);
    const auto field = block ? block->find(kGpus) : std::nullopt;
    if (!field) continue;
    const int gpus = read_integer(*field, 0, kMaxGpus);
    refuse_if_set(field, portable.gpus && !(process_counts_gpus && gpus == portable.gpus), kGpus);
  }
  if (const auto k8s = entry.find("k8s")) {
    refuse_if_set(k8s->find("cpu"), portable.milli_cpus.has_value(), kCpus);
    refuse_if_set(k8s->find(kMemory), portable.memory_bytes.has_value(), kMemory);
  }
}

// What every site's entry must pass. Its custom resources are that site's own business.
Request read_portable(const Field& entry, const Request& defaults, Subject subject) {
  if (!has_launcher_blocks(entry)) return overridden(defaults, entry, subject);
  for (const std::string_view launcher : kLaunchers) {
    if (const auto block = entry.find(launcher)) check_object(*block);
  }
  const auto process = entry.find("process");
  const Request request = process ? overridden(defaults, *process, subject) : defaults;
  check_conflicts(entry, request);
  return request;
}

// Adds what only our own site's launcher blocks say, and refuses what would otherwise be ignored.
void apply_launcher_blocks(const Field& entry, Request& request,
                           std::vector<std::string>& warnings) {
  for (const auto& item : entry.json.items()) {
    if (is_one_of(item.key(), kLaunchers)) continue;
    entry.fail(
        fmt::format("has {} beside a launcher's block, which is ambiguous; move it into "
                    "\"process\", or drop the blocks",
                    rv1::quote(item.key())));
  }
  const auto process = entry.find("process");
  if (process) check_keys(*process, kSiteKeys);
  const auto k8s = entry.find("k8s");
  if (k8s) {
    check_keys(*k8s, kK8sKeys);
    if (const auto field = k8s->find(kGpus)) request.gpus = read_integer(*field, 0, kMaxGpus);
    if (const auto field = k8s->find("cpu")) request.milli_cpus = read_k8s_cpus(*field);
    if (const auto field = k8s->find(kMemory)) request.memory_bytes = read_memory(*field);
  }
  for (const std::string_view launcher : {"docker", "slurm"}) {
    const auto block = entry.find(launcher);
    if (!block || block->json.empty()) continue;
    const bool asks_for_gpus = block->find(kGpus) || block->find("gpus_per_node");
    constexpr std::string_view kElsewhere =
        "is for another launcher and does not apply; put the resources in a \"process\" block";
    if (asks_for_gpus && !request.gpus) block->fail(kElsewhere);
    if (!process && !k8s) warnings.push_back(fmt::format("{} {}", block->path, kElsewhere));
  }
}

Request read_own_entry(const Field& entry, const Request& defaults, Subject subject,
                       std::vector<std::string>& warnings) {
  Request request = read_portable(entry, defaults, subject);
  if (has_launcher_blocks(entry)) {
    apply_launcher_blocks(entry, request, warnings);
  } else {
    check_keys(entry, kSiteKeys);
  }
  if (request.gpu_memory_mib > 0 && !request.gpus) {
    entry.fail(fmt::format("has {} but no {}; say how many GPUs", kGpuMemory, kGpus));
  }
  return request;
}

Field entry_of(const Field& spec, std::string_view name) {
  const Field entry{*spec.json.find(name), fmt::format("{}[{}]", spec.path, rv1::quote(name))};
  if (!entry.json.is_object() && is_one_of(name, kSiteKeys)) {
    spec.fail(fmt::format("has {} where a site's name belongs; put it under \"@default\"", name));
  }
  check_object(entry);
  return entry;
}

Request read_defaults(const Field& spec, Subject subject) {
  if (!spec.json.contains(kDefault)) return {};
  const Field entry = entry_of(spec, kDefault);
  if (const auto field = entry.find(kGpuMemory)) field->fail("is only allowed under a site's name");
  check_keys(entry, kDefaultKeys);
  return overridden({}, entry, subject);
}

// As people mistype a site's name.
std::string loosely(std::string_view name) {
  std::string loose = lower_case(name);
  std::erase(loose, ' ');
  std::ranges::replace(loose, '_', '-');
  return loose;
}

// FLARE passes over an entry that seems meant for this site, and the worker would lack its GPUs.
void check_unused_entries(const Field& spec, std::string_view site,
                          std::vector<std::string>& warnings) {
  const bool has_own_entry = !site.empty() && spec.json.contains(site);
  const bool has_default = spec.json.contains(kDefault);
  for (const auto& item : spec.json.items()) {
    const std::string& name = item.key();
    if (name == site || name == kDefault) continue;
    const Field entry = entry_of(spec, name);
    if (!has_own_entry && loosely(name) == loosely(site)) {
      entry.fail(fmt::format("is nearly the site's name, {}; spell the two alike, case included",
                             rv1::quote(site)));
    }
    if (name.starts_with('@') || (loosely(name) == "default" && !has_own_entry && !has_default)) {
      entry.fail("is read as a site's name; did you mean \"@default\"?");
    }
  }
  if (has_own_entry || has_default || spec.json.empty()) return;
  if (site.empty()) {
    spec.fail("has only sites' entries, and no site is set; set spec.site, or add \"@default\"");
  }
  // A job may well list only the sites that have GPUs.
  warnings.push_back(
      fmt::format("no entry of {} applies: it has no \"@default\", and none for site {}", spec.path,
                  rv1::quote(site)));
}

ResolvedSpec resolve(const Field& spec, std::string_view site, Subject subject) {
  ResolvedSpec resolved;
  if (spec.json.is_null()) return resolved;
  if (!spec.json.is_object()) spec.fail_expecting("an object keyed by \"@default\" or site names");

  const Request defaults = read_defaults(spec, subject);
  Request request = defaults;
  for (const auto& item : spec.json.items()) {
    if (item.key() == kDefault) continue;
    const Field entry = entry_of(spec, item.key());
    if (!site.empty() && item.key() == site) {
      request = read_own_entry(entry, defaults, subject, resolved.warnings);
    } else {
      read_portable(entry, defaults, subject);
    }
  }
  check_unused_entries(spec, site, resolved.warnings);

  resolved.demand = {.gpus = request.gpus.value_or(0),
                     .milli_cpus = request.milli_cpus.value_or(0),
                     .memory_bytes = request.memory_bytes.value_or(0),
                     .gpu_memory_mib = request.gpus > 0 ? request.gpu_memory_mib.value_or(0) : 0};
  return resolved;
}

}  // namespace
}  // namespace flare_spec

ResolvedSpec resolve_resource_spec(const nlohmann::json& spec, std::string_view site) {
  return flare_spec::resolve({spec, "resource_spec"}, site, flare_spec::Subject::kWorker);
}

ResolvedSpec resolve_coordinator_spec(const nlohmann::json& spec, std::string_view site) {
  ResolvedSpec resolved =
      flare_spec::resolve({spec, "cj_resource_spec"}, site, flare_spec::Subject::kCoordinator);
  Demand& demand = resolved.demand;
  if (demand.gpus > 0) {
    throw InvalidInput(fmt::format(
        "cj_resource_spec sets num_of_gpus to {}, but a coordinator never gets a GPU; ask for "
        "GPUs in resource_spec",
        demand.gpus));
  }
  if (demand.milli_cpus == 0) demand.milli_cpus = flare_spec::kCoordinatorMilliCpus;
  if (demand.memory_bytes == 0) demand.memory_bytes = flare_spec::kCoordinatorMemoryBytes;
  return resolved;
}

}  // namespace taskworker
