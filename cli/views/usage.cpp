#include "cli/views/usage.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "cli/views/holders.hpp"

namespace taskworker::cli {
namespace {

void add_measurement(OwnerUsage& usage, const Attempt& attempt, Time now) {
  if (!attempt.use || !attempt.started_at) return;
  const Time end = attempt.finished_at.value_or(attempt.evidence ? attempt.evidence->at : now);
  // Times are whole seconds, and a shorter run must still count.
  const std::int64_t gpu_seconds =
      attempt.grant.load.gpus * std::max(end - *attempt.started_at, Seconds(1)).count();
  usage.measured_gpu_seconds += gpu_seconds;
  usage.busy_gpu_seconds +=
      static_cast<double>(gpu_seconds * attempt.use->utilisation_percent) / 100;
  usage.peak_memory_mib = std::max(usage.peak_memory_mib.value_or(0), attempt.use->peak_memory_mib);
}

}  // namespace

std::optional<double> OwnerUsage::utilisation() const {
  if (measured_gpu_seconds == 0) return std::nullopt;
  return busy_gpu_seconds / static_cast<double>(measured_gpu_seconds);
}

std::vector<OwnerUsage> tally_usage(const std::vector<Task>& tasks, Time now) {
  std::map<std::pair<std::string, std::string>, OwnerUsage> owners;
  for (const Task& task : tasks) {
    const std::string& owner = task.spec->owner;
    OwnerUsage& usage =
        owners.try_emplace({task.ref.ns, owner}, OwnerUsage{task.ref.ns, owner}).first->second;
    ++usage.tasks;
    usage.gpu_seconds += task.status.gpu_seconds;
    for (const Attempt& attempt : task.status.attempts) {
      add_measurement(usage, attempt, now);
      // The status counts it only once it has settled.
      if (attempt.freed_at && !attempt.evidence) {
        usage.gpu_seconds += attempt.grant.load.gpus *
                             std::max(*attempt.freed_at - attempt.granted_at, Seconds(0)).count();
      }
    }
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
