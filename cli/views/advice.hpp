// What `why` says beyond a task's own status.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/views/remedy.hpp"
#include "cli/views/tenants.hpp"

namespace taskworker::cli {

struct HelmRelease {
  std::string name;
  std::string ns;
};

// What could be read of a task's surroundings.
struct Vicinity {
  Survey survey;  // Of the cluster, or of the task's namespace, or empty.
  std::optional<HelmRelease> release;
};

struct Advice {
  std::vector<std::string> waits_for;
  std::vector<Remedy> remedies;
  std::optional<Tenant> tenant;  // For a task whose wait its namespace's share bears on.
};

// Whether the task waits for GPUs that other tasks hold, or may hold.
bool competes_for_gpus(const Task& task);

Advice advise(const Task& task, const Vicinity& vicinity, const Shell& shell);

// For a name that no TaskWorker has any more, but whose worker still holds something.
Advice advise_on_orphans(const std::vector<Holder>& orphans, const Shell& shell);

}  // namespace taskworker::cli
