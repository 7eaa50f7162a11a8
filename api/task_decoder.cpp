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
  auto& [uid, known] = *known_.try_emplace(Uid(as_text(member(metadata, "uid")))).first;
  const auto first = first_seen(object);
  const bool by_other_flags = first && *first != FirstSeen{settings_.site, settings_.gpu_resource};
  auto resolved = known.spec.lock();
  const bool current = resolved && generation != 0 && generation == known.generation &&
                       by_other_flags == known.by_other_flags && !resolved->problem;
  Task task =
      current ? decode_task_with(object, std::move(resolved)) : decode_task(object, settings_);
  task.ref.uid = uid;
  known = {generation, by_other_flags, task.spec};
  return task;
}

}  // namespace taskworker::api
