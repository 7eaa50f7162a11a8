#include "cli/cluster/waiting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <iostream>

#include "cli/cluster/narrator.hpp"
#include "cli/output/terminal.hpp"
#include "cli/views/outcome.hpp"
#include "core/model/names.hpp"

namespace taskworker::cli {
namespace {

struct Awaited {
  Awaited(Session& session, const std::string& name, const Shell& shell)
      : watch(session, session.ns(), name), narrator(session, watch, shell) {}

  TaskWatch watch;
  Narrator narrator;
  std::optional<Task> decided;
};

const Condition* condition_of(const TaskStatus& status, Condition::Type type) {
  const auto found = std::ranges::find(status.conditions, type, &Condition::type);
  return found == status.conditions.end() ? nullptr : &*found;
}

// After the end, only an Unknown condition can change: it awaits a receipt.
bool is_decided(const TaskWatch& watch, Condition::Type type) {
  const TaskStatus& status = watch.task().status;
  if (holds(status, type)) return true;
  if (!watch.finished()) return false;
  const Condition* condition = condition_of(status, type);
  if (watch.gone() || !condition || condition->status == Condition::Status::False) return true;
  watch.throw_if_refused();
  return false;
}

std::string describe_decision(const Task& task, Condition::Type type) {
  if (type == Condition::Type::Settled) return describe_outcome(task);
  const Condition* condition = condition_of(task.status, type);
  return fmt::format("taskworker/{} is {}{}. {}", task.ref.name,
                     holds(task.status, type) ? "" : "not ", name_of(type),
                     condition ? condition->why.message : "It has no spec.staging.");
}

}  // namespace

bool holds(const TaskStatus& status, Condition::Type type) {
  const Condition* condition = condition_of(status, type);
  return condition && condition->status == Condition::Status::True;
}

std::optional<std::vector<Task>> await_condition(Session& session,
                                                 const std::vector<std::string>& names,
                                                 Condition::Type type,
                                                 std::optional<kube::Duration> timeout,
                                                 const Shell& shell) {
  const Timer deadline(session, timeout);
  std::deque<Awaited> awaited;
  for (const std::string& name : names) awaited.emplace_back(session, name, shell);

  session.wait_until([&] {
    bool all_decided = true;
    for (auto& [watch, narrator, decided] : awaited) {
      if (decided) continue;
      if (is_decided(watch, type)) {
        decided = watch.task();
        std::cout << Palette().paint(describe_decision(*decided, type)) << '\n' << std::flush;
      } else {
        narrator.update();
        all_decided = false;
      }
    }
    return all_decided || deadline.expired();
  });

  std::vector<Task> tasks;
  for (const auto& [watch, narrator, decided] : awaited) {
    if (decided) {
      tasks.push_back(*decided);
    } else {
      complain(fmt::format("taskworker/{} is not {} within --timeout; see {}",
                           watch.task().ref.name, name_of(type),
                           shell.on_task("why", watch.task().ref)));
    }
  }
  return tasks.size() == names.size() ? std::optional(tasks) : std::nullopt;
}

}  // namespace taskworker::cli
