#include "api/staging.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "api/text.hpp"

namespace taskworker::api {
namespace {

constexpr char kOurNames[] = "taskworker-";
constexpr char kOurMounts[] = "/taskworker";
constexpr char kRunnerName[] = "taskworker-runner";  // Of its volume and its init container.
constexpr char kRunnerFolder[] = "/taskworker/bin";
constexpr char kRunner[] = "/taskworker/bin/taskworker-run";
constexpr char kRunnerInImage[] = "/usr/bin/taskworker-run";
constexpr char kStagingFolder[] = "/taskworker/staging";

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// Some kubelets hang on a pod that has one claim under two names.
std::string volume_for(Json& spec, const std::string& claim) {
  for (const Json& volume : elements(member(spec, "volumes"))) {
    if (as_text(member(volume, "persistentVolumeClaim", "claimName")) == claim) {
      return as_text(member(volume, "name"));
    }
  }
  constexpr char kName[] = "taskworker-staging";
  spec["volumes"].push_back({{"name", kName}, {"persistentVolumeClaim", {{"claimName", claim}}}});
  return kName;
}

}  // namespace

Json runner_container(const char* name, const std::vector<std::string>& arguments, const Json& spec,
                      const Json& worker, const Settings& settings) {
  Json container{{"name", name}, {"image", settings.runner_image}, {"command", arguments}};
  container["command"].insert(container["command"].begin(), kRunnerInImage);
  Json& security = container["securityContext"];
  security = {{"runAsNonRoot", true},
              {"readOnlyRootFilesystem", true},
              {"allowPrivilegeEscalation", false}};
  security["capabilities"]["drop"].push_back("ALL");
  security["seccompProfile"]["type"] = "RuntimeDefault";
  // Otherwise the image's user, or the one that the pod or the platform sets.
  if (member(spec, "securityContext", "runAsUser") == 0) security["runAsUser"] = 65532;

  // The worker's own amounts satisfy a quota, and change neither the pod's size nor its QoS class.
  for (const char* list : {"requests", "limits"}) {
    for (const char* resource : {"cpu", "memory"}) {
      const Json& amount = member(worker, "resources", list, resource);
      if (!amount.is_null()) container["resources"][list][resource] = amount;
    }
  }
  return container;
}

void check_stageable(const Field& staging, const Field& spec, const Field& worker) {
  if (const Field command = worker["command"]; command.elements().empty()) {
    command.refuse(
        "staging runs the command inside taskworker-run, and cannot see the image's "
        "entrypoint; write it here");
  }
  std::ignore = worker["terminationMessagePath"].text();
  for (const Field& mount : worker["volumeMounts"].elements()) {
    const Field path = mount["mountPath"];
    if (!(path.text() + "/").starts_with(fmt::format("{}/", kOurMounts))) continue;
    path.refuse(fmt::format("staging uses {}; mount this elsewhere", kOurMounts));
  }
  for (const Field& volume : spec["volumes"].elements()) {
    const Field claim = volume["persistentVolumeClaim"];
    if (claim["claimName"].text() != staging["claimName"].text()) continue;
    if (const Field read_only = claim["readOnly"]; read_only.flag()) {
      read_only.refuse("staging writes to this claim; set readOnly on your volumeMount instead");
    }
  }
  for (const char* list : {"volumes", "initContainers"}) {
    for (const Field& entry : spec[list].elements()) {
      const Field name = entry["name"];
      if (!name.text().starts_with(kOurNames)) continue;
      name.refuse(fmt::format("staging uses names that start with {}; use another", kOurNames));
    }
  }
}

void add_runner(Json& spec, Json& worker, const std::string& claim, const Settings& settings) {
  const std::string staging = volume_for(spec, claim);
  spec["volumes"].push_back({{"name", kRunnerName}, {"emptyDir", Json::object()}});
  Json init = runner_container(kRunnerName, {"--install", kRunner}, spec, worker, settings);
  init["volumeMounts"].push_back({{"name", kRunnerName}, {"mountPath", kRunnerFolder}});
  spec["initContainers"].push_back(std::move(init));
  Json& mounts = worker["volumeMounts"];
  mounts.push_back({{"name", kRunnerName}, {"mountPath", kRunnerFolder}, {"readOnly", true}});
  mounts.push_back({{"name", staging}, {"mountPath", kStagingFolder}});
}

void remove_runner(Json& spec, Json& worker) {
  for (Json* list : {&spec["volumes"], &spec["initContainers"], &worker["volumeMounts"]}) {
    std::erase_if(list->get_ref<Json::array_t&>(),
                  [](const Json& each) { return as_text(member(each, "name")) == kRunnerName; });
  }
}

void wrap_command(Json& worker, const Assignment& assignment, const PodOptions& options) {
  const std::string& report = as_text(member(worker, "terminationMessagePath"));
  const char* runner = assignment.grant.agent.empty() ? kRunner : kAgentsRunner;
  Json command =
      Json::array({runner, "--volume", kStagingFolder, "--task", assignment.task.name, "--uid",
                   assignment.task.uid.str(), "--attempt", std::to_string(assignment.attempt),
                   "--report", report.empty() ? "/dev/termination-log" : report});
  const auto add = [&](const char* flag, const std::string& value) {
    command.push_back(flag);
    command.push_back(value);
  };
  if (assignment.member != 0) add("--member", std::to_string(assignment.member));
  // An owner is any text, which neither a path nor the kubelet's $(NAME) would leave alone.
  if (!assignment.owner.empty()) add("--owner", short_hash(assignment.owner));
  for (const Uid& failed : options.failed_tasks) add("--failed", failed.str());
  command.push_back("--");
  for (Json& word : worker["command"]) command.push_back(std::move(word));
  worker["command"] = std::move(command);
}

RunnerReport parse_report(const std::string& message) {
  if (!message.starts_with(R"({"taskworker":1,)")) return {};
  const Json report = Json::parse(message, nullptr, /*allow_exceptions=*/false);
  const std::string& error = as_text(member(report, "error"));
  return {as_result(report), is_staging_error(error) ? error : ""};
}

Json encode_result(const StagedResult& result) {
  return {{"path", result.path}, {"size", result.size}, {"sha256", result.sha256}};
}

std::optional<StagedResult> as_result(const Json& object) {
  constexpr std::size_t kSha256Digits = 64;
  StagedResult result{as_text(member(object, "path")), as_integer(member(object, "size")),
                      as_text(member(object, "sha256"))};
  const bool inside = result.path.starts_with("taskworker-v1/tasks/") &&
                      result.path.size() <= kMaxPath &&
                      result.path.find("..") == std::string::npos &&
                      consists_of(result.path, "abcdefghijklmnopqrstuvwxyz0123456789-./");
  const bool hashed =
      result.sha256.size() == kSha256Digits && consists_of(result.sha256, "0123456789abcdef");
  return inside && hashed && result.size > 0 ? std::optional(std::move(result)) : std::nullopt;
}

}  // namespace taskworker::api
