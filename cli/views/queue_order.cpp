#include "cli/views/queue_order.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "core/model/creation_order.hpp"

namespace taskworker::cli {

int effective_priority(int priority, const std::string& ns, const Survey& survey) {
  if (!survey.may_be_shared()) return priority;
  const auto share = std::ranges::find(survey.shares, ns, &GpuShare::ns);
  return priority_across_namespaces(priority, share == survey.shares.end() ? nullptr : &*share);
}

std::vector<Task> queue_of(const Survey& survey) {
  std::vector<Task> queue;
  for (const Task& task : survey.tasks) {
    if (task.status.phase == Phase::Queued) queue.push_back(task);
  }
  std::ranges::sort(queue, {}, [&](const Task& task) {
    const auto tenant = survey.may_be_shared() ? std::string_view(task.ref.ns) : std::string_view();
    return std::tuple(-effective_priority(task.priority, task.ref.ns, survey), tenant,
                      -task.priority, CreationOrder::of(task));
  });
  return queue;
}

bool take_turns(const Task& one, const Task& other, const Survey& survey) {
  return survey.may_be_shared() && one.ref.ns != other.ref.ns &&
         effective_priority(one.priority, one.ref.ns, survey) ==
             effective_priority(other.priority, other.ref.ns, survey);
}

}  // namespace taskworker::cli
