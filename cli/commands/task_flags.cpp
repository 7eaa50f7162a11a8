#include "cli/commands/task_flags.hpp"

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

std::pair<std::string, std::string> split_pair(const std::string& pair, const char* flag) {
  const std::size_t sign = checked_utf8(pair, flag).find('=');
  if (sign == 0 || sign == std::string::npos) {
    throw UsageError(fmt::format("{} must be NAME=VALUE, not {}", flag, rv1::quote(pair)));
  }
  return {pair.substr(0, sign), pair.substr(sign + 1)};
}

}  // namespace

void add_task_flags(CLI::App& app, Json& spec) {
  using Field = Json::json_pointer;
  using Text = const std::string&;
  const Field needs("/resource_spec/@default");
  const Field pod("/template/spec");
  const Field worker = pod / "containers" / 0;
  spec[needs / "num_of_gpus"] = 0;
  spec[worker / "name"] = "worker";

  const auto flag = [&](Text name, Text placeholder, Text help,
                        const std::function<void(Text)>& set) {
    return app.add_option_function<std::string>(name, set, help)
        ->type_name(placeholder)
        ->group(kTaskFlags);
  };
  const auto text = [&](Text name, Text placeholder, const Field& field, Text help) {
    return flag(name, placeholder, help, [=, &spec](Text value) {
      if (!value.empty()) spec[field] = checked_utf8(value, name);
    });
  };
  const auto number = [&](Text name, std::int64_t least, std::int64_t most, const Field& field,
                          Text help) {
    flag(name, "INT", help, [=, &spec](Text value) {
      spec[field] = std::stoll(value);
    })->transform(number_from(least, most));
  };
  const auto seconds = [&](Text name, std::int64_t least, const Field& field, Text help) {
    flag(name, "DURATION", help, [=, &spec](Text value) {
      const auto count = std::chrono::ceil<Seconds>(checked_duration(value, name)).count();
      if (count >= least) spec[field] = count;
    });
  };
  const auto repeated = [&](Text name, Text placeholder, Text help,
                            const std::function<void(Text)>& add) {
    const auto add_all = [add](const std::vector<std::string>& all) {
      std::ranges::for_each(all, add);
    };
    app.add_option_function<std::vector<std::string>>(name, add_all, help + "; repeatable")
        ->type_name(placeholder)
        ->group(kTaskFlags)
        ->allow_extra_args(false)
        ->take_all();
  };

  text("--image", "IMAGE", worker / "image", "The worker's image");
  number("--gpus", 0, kMaxGpus, needs / "num_of_gpus", "Whole GPUs (default 0)");
  number("--cpus", 1, kMaxCpus, needs / "num_of_cpus", "Whole CPUs");
  text("--memory", "SIZE", needs / "memory", "Memory, such as 8Gi");
  number("--nodes", 1, api::kMaxNodes, Field("/nodes"),
         "Spans N nodes, with the above on each, and sets torchrun's variables");
  text("--topology-key", "LABEL", Field("/topologyKey"),
       "A label whose value those nodes must share");
  repeated("-e,--env", "NAME=VALUE", "A variable for the worker", [=, &spec](Text pair) {
    const auto [name, value] = split_pair(pair, "--env");
    spec[worker / "env"].push_back({{"name", name}, {"value", literal_for_kubelet(value)}});
  });
  text("--owner", "OWNER", Field("/owner"), "One owner's tasks run one at a time");
  number("--retries", 0, kMostRetries, Field("/retries"), "Further attempts after a failure");
  number("--priority", -api::kMaxPriority, api::kMaxPriority, Field("/priority"),
         "Higher goes first in the queue");
  app.add_flag("--preemptible")
      ->description("Lets a task of higher priority take its GPUs")
      ->group(kTaskFlags)
      ->each([&spec](Text value) { spec["preemptible"] = value == "true"; });
  repeated("--property", "NAME", "A property of the node, such as a100", [&spec](Text name) {
    spec["constraints"]["properties"].push_back(checked_utf8(name, "--property"));
  });
  repeated("--node-selector", "KEY=VALUE", "A label of the node", [=, &spec](Text pair) {
    const auto [key, value] = split_pair(pair, "--node-selector");
    spec[pod / "nodeSelector"][key] = value;
  });
  text("--service-account", "NAME", pod / "serviceAccountName", "The pod's service account");
  text("--image-pull-policy", "POLICY", worker / "imagePullPolicy", "When to pull")
      ->check(one_of({"Always", "IfNotPresent", "Never"}));
  flag("--staging-claim", "NAME", "Keeps the result on this PersistentVolumeClaim",
       [&spec](Text claim) {
         if (!claim.empty()) spec["staging"]["claimName"] = checked_name(claim, "--staging-claim");
       });
  seconds("--queue-timeout", 1, Field("/timeouts/queueSeconds"), "The longest wait for a grant");
  seconds("--start-timeout", 1, Field("/timeouts/startSeconds"),
          "The longest time from grant to start");
  seconds("--run-timeout", 1, Field("/timeouts/runSeconds"), "The longest run of one attempt");
  seconds("--ttl", 0, Field("/ttlSecondsAfterFinished"),
          "Deletes the task this long after its end");
}

Json manifest_around(Json spec, const Arguments& arguments) {
  try {
    resolve_resource_spec(spec["resource_spec"], "");
  } catch (const InvalidInput& error) {
    // Only the memory is left to be wrong.
    const std::string_view message = error.what();
    throw UsageError(fmt::format("--memory{}", message.substr(message.find(' '))));
  }
  Json& worker = spec["template"]["spec"]["containers"][0];
  if (!worker.contains("image")) throw UsageError("run needs --image IMAGE, or -f FILE");
  for (const std::string& word : arguments.program) {
    worker["command"].push_back(literal_for_kubelet(checked_utf8(word, "the command")));
  }
  if (spec.contains("topologyKey") && !spec.contains("nodes")) {
    throw UsageError("--topology-key must go with --nodes");
  }
  const auto& names = arguments.names;
  return {{"apiVersion", api::kApiVersion},
          {"kind", "TaskWorker"},
          {"metadata", names.empty() ? Json{{"generateName", "run-"}} : Json{{"name", names[0]}}},
          {"spec", std::move(spec)}};
}

}  // namespace taskworker::cli
