#include "cli/views/queue_order.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>

#include "core/seniority.hpp"

namespace taskworker::cli {

std::vector<Task> queue_of(const Survey& survey) {
  std::vector<Task> queue;
  for (const Task& task : survey.tasks) {
    if (task.status.phase == Phase::Queued) queue.push_back(task);
  }
  std::ranges::sort(queue, {}, [&](const Task& task) {
    const auto tenant = survey.may_be_shared() ? std::string_view(task.ref.ns) : std::string_view();
    return std::tuple(-std::int64_t{task.priority}, tenant, Seniority::of(task));
  });
  return queue;
}

bool take_turns(const Task& one, const Task& other, const Survey& survey) {
  return survey.may_be_shared() && one.priority == other.priority && one.ref.ns != other.ref.ns;
}

}  // namespace taskworker::cli
