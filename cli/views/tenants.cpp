#include "cli/views/tenants.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "cli/views/holders.hpp"
#include "core/model/wording.hpp"

namespace taskworker::cli {

std::vector<Tenant> tally_tenants(const Survey& survey) {
  if (survey.shares.empty()) return {};
  std::map<std::string, Tenant> by_name;
  const auto tenant_of = [&](const std::string& ns) -> Tenant& {
    return by_name.try_emplace(ns, Tenant{.share = {ns}}).first->second;
  };
  for (const GpuShare& share : survey.shares) {
    if (survey.ns.empty() || survey.ns == share.ns) tenant_of(share.ns).share = share;
  }

  const Time now = survey.at;
  RecentUse use;
  for (const Task& task : survey.tasks) {
    tenant_of(task.ref.ns);
    for (const Attempt& each : task.status.attempts) {
      if (!each.evidence && !each.freed_at) continue;
      const Time end = each.freed_at ? *each.freed_at : each.evidence->at;
      use.add_past(task.ref.ns, each.grant.load.gpus, each.granted_at, end, now);
    }
  }
  for (const Holder& holder : find_holders(survey)) {
    tenant_of(holder.task.ns).gpus_held += holder.grant.load.gpus;
    use.add_past(holder.task.ns, holder.grant.load.gpus, holder.since.value_or(now), now, now);
  }

  double total = 0;
  for (auto& [ns, tenant] : by_name) {
    tenant.recent_gpu_seconds = use.gpu_seconds(ns, now);
    total += tenant.recent_gpu_seconds;
  }
  std::vector<Tenant> tenants;
  for (auto& [ns, tenant] : by_name) {
    if (survey.ns.empty() && total > 0) tenant.part_of_use = tenant.recent_gpu_seconds / total;
    tenants.push_back(std::move(tenant));
  }
  return tenants;
}

std::string describe_tenant(const Tenant& tenant) {
  const auto& [ns, limit, weight, max_priority] = tenant.share;
  std::string text = fmt::format("Namespace {} holds {}, with {} and a weight of {}.", ns,
                                 counted(tenant.gpus_held, "GPU"),
                                 limit ? fmt::format("a limit of {}", *limit) : "no limit", weight);
  if (tenant.part_of_use) {
    text += fmt::format(" It has had {:.0f}% of the recent GPU time.", 100 * *tenant.part_of_use);
  }
  return text;
}

api::Json encode_terms(const GpuShare& share) {
  return {{"namespace", share.ns},
          {"limit", share.limit ? api::Json(*share.limit) : api::Json()},
          {"weight", share.weight}};
}

api::Json encode_tenant(const Tenant& tenant) {
  api::Json object = encode_terms(tenant.share);
  object["gpusHeld"] = tenant.gpus_held;
  object["recentGPUSeconds"] = tenant.recent_gpu_seconds;
  object["partOfRecentUse"] = tenant.part_of_use ? api::Json(*tenant.part_of_use) : api::Json();
  return object;
}

}  // namespace taskworker::cli
