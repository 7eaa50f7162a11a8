#include "api/task_decoder.hpp"

#include "api/task.hpp"

namespace taskworker::api {

Task TaskDecoder::operator()(const Json& object) {
  if (known_.size() > sweep_at_) {
    std::erase_if(known_, [](const auto& entry) { return entry.second.spec.expired(); });
    sweep_at_ = 2 * known_.size();
  }
  const Json& metadata = member(object, "metadata");
  const std::int64_t generation = as_integer(member(metadata, "generation"));
  Known& known = known_[Uid(as_text(member(metadata, "uid")))];
  const auto first = first_seen(object);
  const bool by_other_flags = first && *first != FirstSeen{settings_.site, settings_.gpu_resource};
  auto resolved = known.spec.lock();
  if (resolved && generation != 0 && generation == known.generation &&
      by_other_flags == known.by_other_flags && !resolved->problem) {
    return decode_task_with(object, std::move(resolved));
  }
  Task task = decode_task(object, settings_);
  known = {generation, by_other_flags, task.spec};
  return task;
}

}  // namespace taskworker::api
