#include "cli/views/usage.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "cli/views/holders.hpp"

namespace taskworker::cli {

std::vector<OwnerUsage> tally_usage(const std::vector<Task>& tasks, Time now) {
  std::map<std::pair<std::string, std::string>, OwnerUsage> owners;
  for (const Task& task : tasks) {
    const std::string& owner = task.spec->owner;
    OwnerUsage& usage =
        owners.try_emplace({task.ref.ns, owner}, OwnerUsage{task.ref.ns, owner}).first->second;
    ++usage.tasks;
    usage.gpu_seconds += task.status.gpu_seconds;
    for (const Holder& holder : holders_of(task)) {
      const std::int64_t gpus = holder.grant.load.gpus;
      usage.gpus_held += gpus;
      usage.gpu_seconds += gpus * std::max(now - holder.since.value_or(now), Seconds(0)).count();
    }
  }
  std::vector<OwnerUsage> rows;
  for (auto& [key, usage] : owners) rows.push_back(std::move(usage));
  return rows;
}

}  // namespace taskworker::cli
