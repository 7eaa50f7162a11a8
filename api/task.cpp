#include "api/task.hpp"

#include <nlohmann/json.hpp>

#include "api/spec.hpp"
#include "api/status.hpp"
#include "core/model/names.hpp"

namespace taskworker::api {
namespace {

std::string sequence_prefix(const Task& task) { return task.ref.uid.str() + "/"; }

// A copy under another name, or with an edited spec, is a new task that someone made from an old.
bool is_restored(const Json& object, const Task& task, const Json& first_seen) {
  if (first_seen.is_null()) {
    return !task.sequence_stored &&
           member(object, "metadata", "annotations", kSequenceAnnotation).is_string();
  }
  return task.provisional && as_text(member(first_seen, "name")) == task.ref.name &&
         as_text(member(first_seen, "specHash")) == task.spec->hash;
}

}  // namespace

Task decode_task(const Json& object, const Settings& settings) {
  return decode_task_with(object, std::make_shared<const TaskSpec>(decode_spec(object, settings)));
}

Task decode_task_with(const Json& object, std::shared_ptr<const TaskSpec> resolved) {
  const Json& metadata = member(object, "metadata");
  const Json& spec = member(object, "spec");
  Task task{.ref = ref_of(object),
            .version = version_of(object),
            .created_at = as_time(member(metadata, "creationTimestamp")).value_or(Time{}),
            .deleting = !member(metadata, "deletionTimestamp").is_null(),
            .server_side_applied =
                !find_element(member(metadata, "managedFields"), "operation", "Apply").is_null(),
            .spec = std::move(resolved),
            .cancel = is_true(member(spec, "cancel")),
            .priority = as_int(member(spec, "priority")),
            .status = decode_status(member(object, "status"))};

  const std::string_view sequence = as_text(member(metadata, "annotations", kSequenceAnnotation));
  if (const std::string prefix = sequence_prefix(task); sequence.starts_with(prefix)) {
    task.sequence = as_version(sequence.substr(prefix.size()));
    task.sequence_stored = task.sequence != 0;
  }
  const Json first_seen = annotation_of(object, kFirstSeenAnnotation);
  task.provisional = as_text(member(first_seen, "uid")) != task.ref.uid.str();
  task.restored = is_restored(object, task, first_seen);
  for (const Json& finalizer : elements(member(metadata, "finalizers"))) {
    if (as_text(finalizer) == kFinalizer) {
      task.has_finalizer = true;
    } else {
      task.other_finalizers.push_back(as_text(finalizer));
    }
  }
  if (const Json& ttl = member(spec, "ttlSecondsAfterFinished"); ttl.is_number_integer()) {
    task.ttl = Seconds(as_int(ttl));
  }
  const Json& receipt = member(spec, "receipt");
  if (const auto state = as_enum<Receipt::State>(member(receipt, "state"))) {
    const Json& accepted = member(receipt, "accepted");
    task.receipt = {*state,
                    accepted.is_boolean() ? std::optional(is_true(accepted)) : std::nullopt};
  }
  return task;
}

Json status_update(const Task& task, const TaskStatus& status) {
  Json metadata = conditional_metadata(task.ref.uid, task.version);
  metadata["namespace"] = task.ref.ns;
  metadata["name"] = task.ref.name;
  return {{"apiVersion", kApiVersion},
          {"kind", "TaskWorker"},
          {"metadata", std::move(metadata)},
          {"status", encode_status(status)}};
}

Json add_finalizer_patch(const Task& task, const Settings& settings) {
  const Version sequence = task.sequence != 0 ? task.sequence : task.version;
  Json patch = release_patch(task);
  patch["metadata"]["finalizers"].push_back(kFinalizer);
  patch["metadata"]["annotations"][kSequenceAnnotation] =
      sequence_prefix(task) + std::to_string(sequence);
  if (task.provisional) {
    patch["metadata"]["annotations"][kFirstSeenAnnotation] =
        compact({{"uid", task.ref.uid.str()},
                 {"name", task.ref.name},
                 {"specHash", task.spec->hash},
                 {"site", settings.site},
                 {"gpuResource", settings.gpu_resource}});
  }
  if (!task.server_side_applied) forget_field_managers(patch);
  return patch;
}

Json release_patch(const Task& task) {
  Json metadata = conditional_metadata(task.ref.uid, task.version);
  metadata["finalizers"] = task.other_finalizers;
  return {{"metadata", std::move(metadata)}};
}

}  // namespace taskworker::api
