// When a worker that has not started is given up on.
#pragma once

#include <optional>

#include "core/model/task.hpp"
#include "core/settlement/worker.hpp"

namespace taskworker {

// What keeps the pod from starting, if anything does.
std::optional<Explanation> start_trouble(const Pod& pod);

// Whether it has taken so long that the pod's Events must tell a pull from a hang.
bool start_is_slow(const Worker& worker, RequeueAt& requeue);

std::optional<Stop> stop_for_start(const Attempt& attempt, const Task& task, const Worker& worker,
                                   const Node* node, RequeueAt& requeue);

// The stop of a pod that its kubelet has turned away, while that still costs no retry.
std::optional<Stop> stop_for_refusal(const Task& task, const Worker& worker, Time now);

}  // namespace taskworker
