#include "cli/cluster/task_watch.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cli/cluster/sources.hpp"

namespace taskworker::cli {

kube::Collection only(kube::Path collection, const std::string& name) {
  return {.path = std::move(collection),
          .field_selector = "metadata.name=" + checked_name(name, "a name")};
}

TaskWatch::TaskWatch(Session& session, const std::string& ns, const std::string& name)
    : watch_(session, source_for(ns, name)) {
  watch_.await_answer();
  watch_.throw_if_refused();
  if (!task_) throw no_such_task(ns, name);
}

TaskWatch::TaskWatch(Session& session, const Json& object)
    : watch_(session, source_for(api::ref_of(object).ns, api::ref_of(object).name)) {
  observe(object);
  watch_.await_answer();
  watch_.throw_if_refused();
}

bool TaskWatch::finished() const {
  if (is_final(task_->status.phase)) return true;
  watch_.throw_if_refused();
  if (!gone()) return false;
  throw std::runtime_error(
      fmt::format("taskworker/{} was removed before it was seen to settle", task_->ref.name));
}

Source<Uid> TaskWatch::source_for(const std::string& ns, const std::string& name) {
  return {only(task_path(ns), name), [this](const Json& object) { return observe(object); }};
}

std::optional<Uid> TaskWatch::observe(const Json& object) {
  if (task_ && task_->ref.uid != api::ref_of(object).uid) return std::nullopt;
  task_ = read_task(object);
  return task_->ref.uid;
}

}  // namespace taskworker::cli
