#include "controller/api_cluster.hpp"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "api/dra.hpp"
#include "api/fence.hpp"
#include "api/inventory.hpp"
#include "api/node.hpp"
#include "api/pod.hpp"
#include "api/pod_builder.hpp"
#include "api/quota.hpp"
#include "api/refusal.hpp"
#include "api/share.hpp"
#include "api/status.hpp"
#include "api/task.hpp"
#include "api/volume.hpp"
#include "controller/api_object.hpp"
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

auto node_decoder(const api::Settings& settings) {
  return [settings](const Json& object) { return api::decode_node(object, settings.gpu_resource); };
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

// A cluster before 1.34 has no such resource, which is as good as having none of them.
template <class T, class Decode>
Handle watch_dra(kube::Client& client, kube::Collection collection, Decode decode, Feed<T> feed) {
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
                const Assignment& assignment, const Precautions& precautions,
                const kube::Query& query, Reply<Creation> reply) {
  const auto refuse = [&](std::string problem) {
    return client.loop().after({}, [reply = std::move(reply), problem = std::move(problem)] {
      reply(Creation(Refusal{RefusalKind::Invalid, problem}));
    });
  };
  if (task.work->problem) return refuse(*task.work->problem);
  Json pod;
  try {
    pod = api::build_pod(task, assignment, precautions, settings);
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
  // The pod of a dry run has no version.
  return create_object(
      client, {"v1", "pods", task.ref.ns}, pod,
      [answered, dry = !query.empty()](const kube::Result<Json>& result) {
        if (dry && result.ok()) return answered(Pod{});
        decoding<Pod>(answered, api::decode_pod)(result);
      },
      query);
}

}  // namespace

ApiCluster::ApiCluster(kube::Client& client, api::Settings settings)
    : client_(client), settings_(std::move(settings)), decode_task_(settings_), events_(client) {}

Handle ApiCluster::watch_nodes(Feed<Node> feed) {
  return kube::subscribe(client_, {.path = {"v1", "nodes"}}, node_decoder(settings_),
                         std::move(feed));
}

Handle ApiCluster::watch_neighbours(Feed<Neighbour> feed) {
  return kube::subscribe(
      client_,
      {.path = {"v1", "pods"},
       .label_selector = std::string("!") + api::kTaskUidLabel,
       // Finished ones too, since it matters who wrote that phase.
       .field_selector = "spec.nodeName!="},
      [gpu = settings_.gpu_resource](const Json& pod) { return api::decode_neighbour(pod, gpu); },
      std::move(feed));
}

Handle ApiCluster::watch_volume_claims(Feed<VolumeClaim> feed) {
  return kube::subscribe(client_, {.path = {"v1", "persistentvolumeclaims"}},
                         api::decode_volume_claim, std::move(feed));
}

Handle ApiCluster::watch_volumes(Feed<Volume> feed) {
  return kube::subscribe(client_, {.path = {"v1", "persistentvolumes"}}, api::decode_volume,
                         std::move(feed));
}

Handle ApiCluster::watch_quotas(Feed<Quota> feed) {
  return kube::subscribe(
      client_, {.path = {"v1", "resourcequotas"}},
      [gpu = settings_.gpu_resource](const Json& quota) { return api::decode_quota(quota, gpu); },
      std::move(feed));
}

Handle ApiCluster::watch_inventories(Feed<NodeInventory> feed) {
  return watch_custom(client_, "nodeinventories", api::decode_inventory, std::move(feed));
}

Handle ApiCluster::watch_shares(Feed<GpuShare> feed) {
  return watch_custom(client_, "gpushares", api::decode_share, std::move(feed));
}

Handle ApiCluster::watch_device_slices(Feed<DeviceSlice> feed) {
  return watch_dra(client_,
                   {.path = {api::kDraApiVersion, "resourceslices"},
                    .field_selector = std::string("spec.driver=") + api::kDraDriver},
                   api::decode_device_slice, std::move(feed));
}

Handle ApiCluster::watch_device_claims(Feed<DeviceClaim> feed) {
  return watch_dra(client_, {.path = {api::kDraApiVersion, "resourceclaims"}},
                   api::decode_device_claim, std::move(feed));
}

Handle ApiCluster::watch_tasks(Feed<Task> feed) {
  return watch_custom(client_, "taskworkers", std::ref(decode_task_), std::move(feed));
}

Handle ApiCluster::watch_pods(Feed<Pod> feed) {
  return kube::subscribe(client_, {.path = {"v1", "pods"}, .label_selector = api::kTaskUidLabel},
                         api::decode_pod, std::move(feed));
}

Handle ApiCluster::watch_tombstones(Feed<Tombstone> feed) {
  return watch_custom(client_, "tombstones", api::decode_tombstone, std::move(feed));
}

Handle ApiCluster::watch_attestations(Feed<Attestation> feed) {
  return watch_custom(client_, "attestations", api::decode_attestation, std::move(feed));
}

Handle ApiCluster::read_node(const std::string& name, Reply<Node> reply) {
  return ApiObject(client_, {"v1", "nodes", "", name})
      .read(decoding(std::move(reply), node_decoder(settings_)));
}

Handle ApiCluster::read_pod(const Ref& pod, Reply<Pod> reply) {
  return pod_object(client_, pod).read(decoding(std::move(reply), api::decode_pod));
}

Handle ApiCluster::read_task(const Ref& task, Reply<Task> reply) {
  return task_object(client_, task).read(decoding(std::move(reply), std::ref(decode_task_)));
}

Handle ApiCluster::find_pod(const Ref& task, int attempt, int member, Reply<Pod> reply) {
  return read_pod({task.ns, api::pod_name(task, attempt, member)}, std::move(reply));
}

Handle ApiCluster::guard_task(const Task& task, Reply<Task> reply) {
  return task_object(client_, task.ref)
      .merge_patch(api::guard_patch(task, settings_),
                   decoding(std::move(reply), std::ref(decode_task_)));
}

Handle ApiCluster::release_task(const Task& task, Reply<Done> reply) {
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
                              const Precautions& precautions, Reply<Creation> reply) {
  return post_pod(client_, settings_, task, assignment, precautions, {}, std::move(reply));
}

Handle ApiCluster::check_template(const Task& task, Reply<Creation> reply) {
  // No real attempt has the number 0, so the name is free.
  const Assignment nowhere{.task = task.ref, .attempt = 0, .owner = task.work->owner};
  return post_pod(client_, settings_, task, nowhere, {}, {{"dryRun", "All"}}, std::move(reply));
}

Handle ApiCluster::lift_gate(const Pod& pod, const std::string& rendezvous, Reply<Pod> reply) {
  return pod_object(client_, pod.ref)
      .strategic_patch(api::lift_gate_patch(pod, rendezvous),
                       decoding(std::move(reply), api::decode_pod));
}

Handle ApiCluster::halt_pod(const Pod& pod, Reply<Pod> reply) {
  return pod_object(client_, pod.ref)
      .strategic_patch(api::halt_patch(pod), decoding(std::move(reply), api::decode_pod));
}

Handle ApiCluster::delete_pod(const Pod& pod, DeleteMode mode, Reply<Pod> reply) {
  Json options = delete_options(pod.ref.uid, mode == DeleteMode::IfUnchanged ? pod.version : 0);
  if (mode == DeleteMode::Force) options["gracePeriodSeconds"] = 0;
  return pod_object(client_, pod.ref).remove(options, decoding(std::move(reply), api::decode_pod));
}

Handle ApiCluster::guard_pod(const Pod& pod, const Uid& task, Reply<Pod> reply) {
  return pod_object(client_, pod.ref)
      .strategic_patch(api::guard_patch(pod, task), decoding(std::move(reply), api::decode_pod));
}

Handle ApiCluster::record_assignment(const Pod& pod, const Assignment& assignment,
                                     Reply<Pod> reply) {
  return pod_object(client_, pod.ref)
      .strategic_patch(api::assignment_patch(pod, assignment),
                       decoding(std::move(reply), api::decode_pod));
}

Handle ApiCluster::release_pod(const Pod& pod, Reply<Pod> reply) {
  return pod_object(client_, pod.ref)
      .strategic_patch(api::release_patch(pod), decoding(std::move(reply), api::decode_pod));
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
