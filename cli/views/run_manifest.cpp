#include "cli/views/run_manifest.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "api/limits.hpp"
#include "api/names.hpp"
#include "core/rv1/error.hpp"

namespace taskworker::cli {
namespace {

using api::Json;

constexpr std::int64_t kMostRetries = 100;

// The kubelet replaces $(NAME) with a variable's value, and $$ with $.
std::string literal_for_kubelet(std::string_view text) {
  std::string literal;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.starts_with("$(") || text.starts_with("$$")) literal += '$';
    literal += text.front();
  }
  return literal;
}

std::vector<std::pair<std::string, std::string>> pairs_in(const Arguments& arguments,
                                                          const std::string& flag) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& pair : arguments.all(flag)) {
    const std::size_t sign = checked_utf8(pair, "--" + flag).find('=');
    if (sign == 0 || sign == std::string::npos) {
      throw UsageError(fmt::format("--{} must be NAME=VALUE, not {}", flag, rv1::quote(pair)));
    }
    pairs.emplace_back(pair.substr(0, sign), pair.substr(sign + 1));
  }
  return pairs;
}

void copy_text(const Arguments& arguments, const std::string& flag, Json& object, const char* key) {
  const std::string text = checked_utf8(arguments.text(flag), "--" + flag);
  if (!text.empty()) object[key] = text;
}

Json needs_from_flags(const Arguments& arguments) {
  Json needs{{"num_of_gpus", arguments.integer("gpus", 0, kMaxGpus).value_or(0)}};
  if (const auto cpus = arguments.integer("cpus", 1, kMaxCpus)) needs["num_of_cpus"] = *cpus;
  copy_text(arguments, "memory", needs, "memory");
  Json spec{{"@default", needs}};
  try {
    resolve_resource_spec(spec, "");
  } catch (const InvalidInput& error) {
    // Only the memory is left to be wrong.
    const std::string_view message = error.what();
    throw UsageError(fmt::format("--memory{}", message.substr(message.find(' '))));
  }
  return spec;
}

Json pod_from_flags(const Arguments& arguments) {
  if (arguments.text("image").empty()) throw UsageError("run needs --image IMAGE, or -f FILE");
  Json worker{{"name", "worker"}};
  copy_text(arguments, "image", worker, "image");
  copy_text(arguments, "image-pull-policy", worker, "imagePullPolicy");
  for (const std::string& word : arguments.program) {
    worker["command"].push_back(literal_for_kubelet(checked_utf8(word, "the command")));
  }
  for (const auto& [name, value] : pairs_in(arguments, "env")) {
    worker["env"].push_back({{"name", name}, {"value", literal_for_kubelet(value)}});
  }
  Json pod{{"containers", Json::array({worker})}};
  copy_text(arguments, "service-account", pod, "serviceAccountName");
  for (const auto& [key, value] : pairs_in(arguments, "node-selector")) {
    pod["nodeSelector"][key] = value;
  }
  return pod;
}

std::optional<std::int64_t> whole_seconds(const Arguments& arguments, const char* flag) {
  const auto length = arguments.duration(flag);
  if (!length) return std::nullopt;
  return std::chrono::ceil<Seconds>(*length).count();
}

}  // namespace

std::vector<Flag> task_flags() {
  return {
      {"image", 0, "IMAGE", "The worker's image"},
      {"gpus", 0, "N", "Whole GPUs (default 0)"},
      {"cpus", 0, "N", "Whole CPUs"},
      {"memory", 0, "SIZE", "Memory, such as 8Gi"},
      {"nodes", 0, "N", "Spans N nodes, with the above on each, and sets torchrun's variables"},
      {"topology-key", 0, "LABEL", "A label whose value those nodes must share"},
      {"env", 'e', "NAME=VALUE", "A variable for the worker; repeatable"},
      {"owner", 0, "OWNER", "One owner's tasks run one at a time"},
      {"retries", 0, "N", "Further attempts after a failure"},
      {"priority", 0, "N", "Higher goes first in the queue"},
      {"property", 0, "NAME", "A property of the node, such as a100; repeatable"},
      {"node-selector", 0, "KEY=VALUE", "A label of the node; repeatable"},
      {"service-account", 0, "NAME", "The pod's service account"},
      {"image-pull-policy", 0, "POLICY", "When to pull", {"Always", "IfNotPresent", "Never"}},
      {"staging-claim", 0, "NAME", "Keeps the result on this PersistentVolumeClaim"},
      {"queue-timeout", 0, "DURATION", "The longest wait for a grant"},
      {"start-timeout", 0, "DURATION", "The longest time from grant to start"},
      {"run-timeout", 0, "DURATION", "The longest run of one attempt"},
      {"ttl", 0, "DURATION", "Deletes the task this long after its end"},
  };
}

Json manifest_from_flags(const Arguments& arguments) {
  const std::vector<std::string> names = arguments.task_names();
  Json spec{{"resource_spec", needs_from_flags(arguments)}};
  spec["template"]["spec"] = pod_from_flags(arguments);
  if (const auto nodes = arguments.integer("nodes", 1, api::kMaxNodes)) spec["nodes"] = *nodes;
  copy_text(arguments, "topology-key", spec, "topologyKey");
  if (spec.contains("topologyKey") && !spec.contains("nodes")) {
    throw UsageError("--topology-key must go with --nodes");
  }
  copy_text(arguments, "owner", spec, "owner");
  if (const auto retries = arguments.integer("retries", 0, kMostRetries))
    spec["retries"] = *retries;
  if (const auto priority = arguments.integer("priority", -api::kMaxPriority, api::kMaxPriority)) {
    spec["priority"] = *priority;
  }
  for (const std::string& property : arguments.all("property")) {
    spec["constraints"]["properties"].push_back(checked_utf8(property, "--property"));
  }
  if (const std::string claim = arguments.text("staging-claim"); !claim.empty()) {
    spec["staging"]["claimName"] = checked_name(claim, "--staging-claim");
  }
  for (const auto& [flag, key] :
       {std::pair{"queue-timeout", "queueSeconds"}, std::pair{"start-timeout", "startSeconds"},
        std::pair{"run-timeout", "runSeconds"}}) {
    if (const auto seconds = whole_seconds(arguments, flag); seconds > 0) {
      spec["timeouts"][key] = *seconds;
    }
  }
  if (const auto ttl = whole_seconds(arguments, "ttl")) spec["ttlSecondsAfterFinished"] = *ttl;

  return {{"apiVersion", api::kApiVersion},
          {"kind", "TaskWorker"},
          {"metadata", names.empty() ? Json{{"generateName", "run-"}} : Json{{"name", names[0]}}},
          {"spec", std::move(spec)}};
}

}  // namespace taskworker::cli
