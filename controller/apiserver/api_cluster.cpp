#include "controller/apiserver/api_cluster.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "api/dra.hpp"
#include "api/event.hpp"
#include "api/fence.hpp"
#include "api/inventory.hpp"
#include "api/node.hpp"
#include "api/node_report.hpp"
#include "api/placeholder.hpp"
#include "api/pod.hpp"
#include "api/pod_builder.hpp"
#include "api/quota.hpp"
#include "api/refusal.hpp"
#include "api/scheduling.hpp"
#include "api/share.hpp"
#include "api/status.hpp"
#include "api/task.hpp"
#include "api/volume.hpp"
#include "controller/apiserver/api_object.hpp"
#include "kube/watcher.hpp"

namespace taskworker {
namespace {

using api::Json;
using api::kApiVersion;

ApiObject task_object(kube::Client& client, const Ref& task) {
  return {client, {kApiVersion, "taskworkers", task.ns, task.name}, task.uid};
}

ApiObject pod_object(kube::Client& client, const Ref& pod) {
  return {client, {"v1", "pods", pod.ns, pod.name}, pod.uid};
}

ApiObject tombstone_object(kube::Client& client, const Tombstone& tombstone) {
  return {client, {kApiVersion, "tombstones", "", tombstone.pod.uid.str()}};
}

ApiObject inventory_object(kube::Client& client, const NodeInventory& inventory) {
  return {client, {kApiVersion, "nodeinventories", "", inventory.name}, inventory.uid};
}

template <class Decode>
auto counting_gpus(Decode decode, const api::Settings& settings) {
  return [decode, gpu = settings.gpu_resource](const Json& object) { return decode(object, gpu); };
}

template <class T, class Decode>
Reply<Json> decoding(Reply<T> reply, Decode decode) {
  return [reply = std::move(reply),
          decode = std::move(decode)](const kube::Result<Json>& result) mutable {
    if (!result.ok()) return reply(result.error());
    // An empty record would read as a pod that is unbound and unguarded.
    if (api::version_of(result.value()) == 0) {
      return reply(kube::Error{502, "BadGateway", "the answer is not an object"});
    }
    reply(decode(result.value()));
  };
}

Reply<Json> discarding(Reply<Done> reply) {
  return [reply = std::move(reply)](const kube::Result<Json>& result) {
    if (!result.ok()) return reply(result.error());
    reply(Done{});
  };
}

template <class T, class Decode>
Handle watch_custom(kube::Client& client, const std::string& resource, Decode decode,
                    Feed<T> feed) {
  auto failed = [resource](const kube::Error& error) {
    if (error.not_found()) {
      spdlog::error("the CRD {}.taskworker.dev is missing; install it: kubectl apply -f crds/",
                    resource);
    } else {
      spdlog::warn("cannot watch {}, trying again: {}", resource, error.message);
    }
  };
  return kube::subscribe(client, {.path = {kApiVersion, resource}}, decode, std::move(feed),
                         failed);
}

// A cluster that lacks the resource, as it does DRA before 1.34, is as good as one with none of
// them.
template <class T, class Decode>
Handle watch_optional(kube::Client& client, kube::Collection collection, Decode decode,
                      Feed<T> feed) {
  auto listed = std::make_shared<decltype(feed.listed)>(std::move(feed.listed));
  feed.listed = [listed](std::vector<T> objects, Version version) {
    (*listed)(std::move(objects), version);
  };
  auto failed = [listed, resource = collection.path.resource](const kube::Error& error) {
    if (error.not_found()) return (*listed)({}, 0);
    spdlog::warn("cannot watch {}, trying again: {}", resource, error.message);
  };
  return kube::subscribe(client, std::move(collection), decode, std::move(feed), failed);
}

Json delete_options(const Uid& uid, Version version) {
  return {{"apiVersion", "v1"},
          {"kind", "DeleteOptions"},
          {"preconditions", api::conditional_metadata(uid, version)}};
}

Handle post_pod(kube::Client& client, const api::Settings& settings, const Task& task,
                const Assignment& assignment, const PodOptions& options, const kube::Query& query,
                Reply<Creation> reply) {
  const auto refuse = [&](std::string problem) {
    return client.loop().after({}, [reply = std::move(reply), problem = std::move(problem)] {
      reply(Creation(Refusal{RefusalKind::Invalid, problem}));
    });
  };
  if (task.spec->problem) return refuse(*task.spec->problem);
  Json pod;
  try {
    pod = api::build_pod(task, assignment, options, settings);
  } catch (const Json::exception& error) {
    // Should the checks miss a wrong type, it must not stop everyone's controller.
    return refuse(std::string("a field has the wrong type: ") + error.what());
  }
  const auto answered = [reply = std::move(reply)](kube::Result<Pod> result) {
    if (result.ok()) return reply(Creation(std::move(result.value())));
    const kube::Error& error = result.error();
    reply(Creation(Refusal{api::classify_refusal(error.code, error.message),
                           api::explain_refusal(error.message)}));
  };
  const auto decode = [spec = task.spec, gpu = settings.gpu_resource](const Json& object) {
    Pod made = api::decode_pod(object, gpu);
    try {
      made.admitted = api::read_as_admitted(spec->needs, object, gpu);
    } catch (const InvalidInput& error) {
      spdlog::debug("pod {}: judged by its template: {}", made.ref.path(), error.what());
    }
    return made;
  };
  // The pod of a dry run has no version.
  return create_object(
      client, {"v1", "pods", task.ref.ns}, pod,
      [answered, decode, dry = !query.empty()](const kube::Result<Json>& result) {
        if (dry && result.ok()) return answered(decode(result.value()));
        decoding<Pod>(answered, decode)(result);
      },
      query);
}

}  // namespace

ApiCluster::ApiCluster(kube::Client& client, api::Settings settings)
    : client_(client), settings_(std::move(settings)), decode_task_(settings_), events_(client) {}

Sources ApiCluster::sources() {
  const auto built_in = [this](const kube::Collection& collection, auto decode) {
    return [=, this](auto feed) {
      return kube::subscribe(client_, collection, decode, std::move(feed));
    };
  };
  const auto optional = [this](const kube::Collection& collection, auto decode) {
    return [=, this](auto feed) {
      return watch_optional(client_, collection, decode, std::move(feed));
    };
  };
  const auto custom = [this](const char* resource, auto decode) {
    return
        [=, this](auto feed) { return watch_custom(client_, resource, decode, std::move(feed)); };
  };
  // Finished ones too, since it matters who wrote that phase.
  const kube::Collection other_pods{
      .path = {"v1", "pods"},
      .label_selector = fmt::format("!{},!{}", api::kTaskUidLabel, api::kPlaceholderLabel),
      .field_selector = "spec.nodeName!="};
  const kube::Collection slices{.path = {api::kDraApiVersion, "resourceslices"},
                                .field_selector = std::string("spec.driver=") + api::kDraDriver};
  return {
      .nodes = built_in({.path = {"v1", "nodes"}}, counting_gpus(api::decode_node, settings_)),
      .neighbours = built_in(other_pods, counting_gpus(api::decode_neighbour, settings_)),
      .volume_claims =
          built_in({.path = {"v1", "persistentvolumeclaims"}}, api::decode_volume_claim),
      .volumes = built_in({.path = {"v1", "persistentvolumes"}}, api::decode_volume),
      .quotas =
          built_in({.path = {"v1", "resourcequotas"}}, counting_gpus(api::decode_quota, settings_)),
      .inventories = custom("nodeinventories", api::decode_inventory),
      .shares = custom("gpushares", api::decode_share),
      .reports = optional({.path = {kApiVersion, "nodereports"}}, api::decode_node_report),
      .device_slices = optional(slices, api::decode_device_slice),
      .device_claims =
          optional({.path = {api::kDraApiVersion, "resourceclaims"}}, api::decode_device_claim),
      .claim_templates = optional({.path = {api::kDraApiVersion, "resourceclaimtemplates"}},
                                  api::decode_claim_template),
      .device_classes =
          optional({.path = {api::kDraApiVersion, "deviceclasses"}}, api::decode_device_class),
      .tasks = custom("taskworkers", std::ref(decode_task_)),
      .pods = built_in({.path = {"v1", "pods"}, .label_selector = api::kTaskUidLabel},
                       counting_gpus(api::decode_pod, settings_)),
      .tombstones = custom("tombstones", api::decode_tombstone),
      .attestations = custom("attestations", api::decode_attestation),
      .placeholders = built_in({.path = {"v1", "pods"}, .label_selector = api::kPlaceholderLabel},
                               api::decode_placeholder)};
}

Handle ApiCluster::read_node(const std::string& name, Reply<Node> reply) {
  return ApiObject(client_, {"v1", "nodes", "", name})
      .read(decoding(std::move(reply), counting_gpus(api::decode_node, settings_)));
}

Handle ApiCluster::read_pod(const Ref& pod, Reply<Pod> reply) {
  return pod_object(client_, pod)
      .read(decoding(std::move(reply), counting_gpus(api::decode_pod, settings_)));
}

Handle ApiCluster::read_task(const Ref& task, Reply<Task> reply) {
  return task_object(client_, task).read(decoding(std::move(reply), std::ref(decode_task_)));
}

Handle ApiCluster::read_last_event(const Ref& pod, Reply<PodEvent> reply) {
  return client_.send(
      {"GET", {"v1", "events", pod.ns}, {{"fieldSelector", "involvedObject.uid=" + pod.uid.str()}}},
      decoding(std::move(reply), api::decode_last_event));
}

Handle ApiCluster::find_pod(const Ref& task, int attempt, int member, Reply<Pod> reply) {
  return read_pod({task.ns, api::pod_name(task, attempt, member)}, std::move(reply));
}

Handle ApiCluster::add_finalizer(const Task& task, Reply<Task> reply) {
  return task_object(client_, task.ref)
      .merge_patch(api::add_finalizer_patch(task, settings_),
                   decoding(std::move(reply), std::ref(decode_task_)));
}

Handle ApiCluster::remove_finalizer(const Task& task, Reply<Done> reply) {
  return task_object(client_, task.ref)
      .tersely()
      .merge_patch(api::release_patch(task), discarding(std::move(reply)));
}

Handle ApiCluster::write_status(const Task& task, const TaskStatus& status, Reply<Task> reply) {
  // The write is conditional, so only the version is news. And text that had to be clipped would
  // otherwise look like a change still to be written, for ever.
  Task written = task;
  written.status = status;
  auto with_version = [written = std::move(written)](const Json& object) mutable {
    written.version = api::version_of(object);
    return std::move(written);
  };
  return task_object(client_, task.ref)
      .tersely()
      .replace_status(api::status_update(task, status),
                      decoding(std::move(reply), std::move(with_version)));
}

Handle ApiCluster::delete_task(const Task& task, Reply<Done> reply) {
  return task_object(client_, task.ref)
      .remove(delete_options(task.ref.uid, task.version), discarding(std::move(reply)));
}

Handle ApiCluster::create_pod(const Task& task, const Assignment& assignment,
                              const PodOptions& options, Reply<Creation> reply) {
  return post_pod(client_, settings_, task, assignment, options, {}, std::move(reply));
}

Handle ApiCluster::check_template(const Task& task, Reply<Creation> reply) {
  // No real attempt has the number 0, so the name is free.
  const Assignment nowhere{.task = task.ref, .attempt = 0, .owner = task.spec->owner};
  return post_pod(client_, settings_, task, nowhere, {}, {{"dryRun", "All"}}, std::move(reply));
}

Handle ApiCluster::patch_pod(const Pod& pod, const PodPatch& patch, Reply<Pod> reply) {
  return pod_object(client_, pod.ref)
      .strategic_patch(api::encode_patch(pod, patch),
                       decoding(std::move(reply), counting_gpus(api::decode_pod, settings_)));
}

Handle ApiCluster::delete_pod(const Pod& pod, DeleteMode mode, Reply<Pod> reply) {
  Json options = delete_options(pod.ref.uid, mode == DeleteMode::IfUnchanged ? pod.version : 0);
  if (mode == DeleteMode::Force) options["gracePeriodSeconds"] = 0;
  return pod_object(client_, pod.ref)
      .remove(options, decoding(std::move(reply), counting_gpus(api::decode_pod, settings_)));
}

Handle ApiCluster::create_placeholder(const Task& task, const PlaceholderOptions& options,
                                      Reply<Ref> reply) {
  Json pod;
  try {
    pod = api::build_placeholder(task, options, settings_);
  } catch (const Json::exception& error) {
    return client_.loop().after({}, [reply = std::move(reply), why = std::string(error.what())] {
      reply(kube::Error{422, "Invalid", why});
    });
  }
  return create_object(client_, {"v1", "pods", task.ref.ns}, pod,
                       decoding(std::move(reply), api::ref_of));
}

Handle ApiCluster::delete_placeholder(const Ref& pod, Reply<Done> reply) {
  return pod_object(client_, pod).remove(delete_options(pod.uid, 0), discarding(std::move(reply)));
}

Handle ApiCluster::discard_state(const VolumeClaim& claim, const DiscardedState& state,
                                 Reply<Done> reply) {
  return ApiObject(client_, {"v1", "persistentvolumeclaims", claim.ns, claim.name})
      .tersely()
      .merge_patch(api::discard_patch(claim, state), discarding(std::move(reply)));
}

Handle ApiCluster::create_device_claim(const Ref& pod, const Assignment& assignment,
                                       Reply<Done> reply) {
  return create_object(client_, {api::kDraApiVersion, "resourceclaims", pod.ns},
                       api::build_device_claim(pod, assignment), discarding(std::move(reply)));
}

Handle ApiCluster::delete_device_claim(const Ref& pod, Reply<Done> reply) {
  // Any 404 will do here: a cluster that has lost DRA has no claims.
  return client_.remove({api::kDraApiVersion, "resourceclaims", pod.ns, pod.name}, nullptr,
                        discarding(std::move(reply)));
}

Handle ApiCluster::create_inventory(const std::string& node, Reply<Done> reply) {
  return create_object(client_, {kApiVersion, "nodeinventories"}, api::new_inventory(node),
                       discarding(std::move(reply)));
}

Handle ApiCluster::write_status(const NodeInventory& inventory, const InventoryStatus& status,
                                Reply<Done> reply) {
  return inventory_object(client_, inventory)
      .tersely()
      .replace_status(api::status_update(inventory, status), discarding(std::move(reply)));
}

Handle ApiCluster::delete_inventory(const NodeInventory& inventory, Reply<Done> reply) {
  return inventory_object(client_, inventory)
      .remove(delete_options(inventory.uid, inventory.version), discarding(std::move(reply)));
}

Handle ApiCluster::write_tombstone(const Tombstone& tombstone, Reply<Tombstone> reply) {
  const Json object = api::encode_tombstone(tombstone);
  Reply<Json> answered = decoding(std::move(reply), api::decode_tombstone);
  if (tombstone.version == 0) {
    return create_object(client_, {kApiVersion, "tombstones"}, object, std::move(answered));
  }
  return tombstone_object(client_, tombstone).replace(object, std::move(answered));
}

Handle ApiCluster::delete_tombstone(const Tombstone& tombstone, Reply<Done> reply) {
  return tombstone_object(client_, tombstone).remove(nullptr, discarding(std::move(reply)));
}

Handle ApiCluster::create_attestation(const Attestation& attestation, Reply<Attestation> reply) {
  return create_object(client_, {kApiVersion, "attestations"}, api::encode_attestation(attestation),
                       decoding(std::move(reply), api::decode_attestation));
}

Handle ApiCluster::write_status(const Attestation& attestation, const Attestation::Status& status,
                                Reply<Attestation> reply) {
  return ApiObject(client_, {kApiVersion, "attestations", "", attestation.name}, attestation.uid)
      .replace_status(api::status_update(attestation, status),
                      decoding(std::move(reply), api::decode_attestation));
}

void ApiCluster::record(const Event& event) { events_.record(event); }

}  // namespace taskworker
