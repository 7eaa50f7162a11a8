#include "api/env_guard.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/names.hpp"

namespace taskworker::api {
namespace {

constexpr char kGuardVariable[] = "TASKWORKER_ENV_GUARD";
constexpr char kGuardFolder[] = "/taskworker/envFrom-must-not-set-NVIDIA_VISIBLE_DEVICES";

}  // namespace

// The kubelet expands $(NAME) from envFrom but not from the device plugin, and leaves it as written
// if it is unset. The result picks the folder of a read-only mount. Only the one named as written
// has a place for the second mount.
void guard_against_env_from(Json& pod_spec, Json& worker) {
  if (elements(member(worker, "envFrom")).empty()) return;
  const std::string reference = fmt::format("$({})", kNvidiaDevicesVariable);
  pod_spec["volumes"].push_back({{"name", kEnvGuardVolume}, {"emptyDir", Json::object()}});
  worker["env"].push_back({{"name", kGuardVariable}, {"value", reference}});
  worker["volumeMounts"].push_back({{"name", kEnvGuardVolume},
                                    {"mountPath", kGuardFolder},
                                    {"subPathExpr", fmt::format("$({})", kGuardVariable)},
                                    {"readOnly", true}});
  worker["volumeMounts"].push_back({{"name", kEnvGuardVolume},
                                    {"mountPath", fmt::format("{}/unset", kGuardFolder)},
                                    {"subPath", reference + "/unset"},
                                    {"readOnly", true}});
}

bool tripped_env_guard(std::string_view message) {
  return message.find(kGuardFolder) != std::string_view::npos ||
         message.find(kGuardVariable) != std::string_view::npos;
}

}  // namespace taskworker::api
