#include "agent/permit_store.hpp"

#include <spdlog/spdlog.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "api/node_report.hpp"
#include "runner/files.hpp"

namespace taskworker::agent {

using api::Json;
using api::member;

PermitStore::PermitStore(const std::filesystem::path& folder, std::string boot)
    : boot_id(std::move(boot)), file_(folder / "permits-v1.json") {
  const Json state = Json::parse(std::ifstream(file_), nullptr, /*allow_exceptions=*/false);
  id = api::as_text(member(state, "id"));
  if (id.empty()) {
    std::random_device random;
    id = fmt::format("{:08x}{:08x}", random(), random());
    return;
  }
  for (const Json& entry : api::elements(member(state, "permits"))) {
    Permit permit{.report = api::decode_worker_report(entry),
                  .sealed = api::is_true(member(entry, "sealed")),
                  .boot_id = api::as_text(member(entry, "bootID")),
                  .has_init_containers = api::is_true(member(entry, "hasInitContainers")),
                  .has_companions = api::is_true(member(entry, "hasCompanions")),
                  .grace = Seconds(api::as_int(member(entry, "graceSeconds")))};
    permit.may_run = !permit.report.proven;
    permit.see_boot(boot_id);
    const Uid pod = permit.report.pod;
    places[pod] = {api::as_text(member(entry, "pod")), api::as_text(member(entry, "container"))};
    permits.emplace(pod, std::move(permit));
  }
  if (api::as_text(member(state, "bootID")) != boot_id) return;
  for (const Json& entry : api::elements(member(state, "xids"))) {
    xids[api::as_text(member(entry, "uuid"))] = api::as_integer(member(entry, "code"));
  }
}

bool PermitStore::save() {
  Json state{{"id", id}, {"bootID", boot_id}};
  for (const auto& [pod, permit] : permits) {
    if (!permit.report.permitted && !permit.sealed) continue;
    Json& entry = state["permits"].emplace_back(api::encode_worker_report(permit.report));
    entry.update({{"sealed", permit.sealed},
                  {"bootID", permit.boot_id},
                  {"hasInitContainers", permit.has_init_containers},
                  {"hasCompanions", permit.has_companions},
                  {"graceSeconds", permit.grace.count()},
                  {"pod", places[pod].pod},
                  {"container", places[pod].container}});
  }
  for (const auto& [uuid, code] : xids) state["xids"].push_back({{"uuid", uuid}, {"code", code}});
  std::string text = api::compact(state);
  if (text == saved_) return true;
  try {
    runner::write_atomically(file_, text);
  } catch (const std::system_error& error) {
    spdlog::error("cannot keep its record, so it permits and proves nothing: {}", error.what());
    return false;
  }
  saved_ = std::move(text);
  return true;
}

}  // namespace taskworker::agent
