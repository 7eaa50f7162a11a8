#pragma once

#include <optional>

#include "core/model/task.hpp"
#include "core/settlement/settlement.hpp"

namespace taskworker {

// Why the task must end whatever its worker is doing, if it must.
std::optional<Stop> ordered_stop(const Task& task, Time now);

// The first record of a pod. `committed` says that its grant is ours, and fenced against other
// leaders; any other pod is recorded only to be deleted and settled.
Attempt open_attempt(const Task& task, const Worker& worker, bool committed, Time now);

// Brings an unsettled attempt up to date: what its pod shows, whether to stop it, and its evidence.
void advance(Attempt& attempt, const Task& task, const Worker& worker, const Verdict& verdict,
             const Node* node, RequeueAt& requeue);

}  // namespace taskworker
