#pragma once

#include <string>

#include "api/settings.hpp"
#include "api/task_decoder.hpp"
#include "controller/apiserver/api_events.hpp"
#include "controller/clients/cluster.hpp"
#include "kube/client.hpp"

namespace taskworker {

// The Cluster behind a real API server. `client` must outlive it and its handles.
//
// An error has code 404 only if the API server itself said that this very object is gone, or showed
// another UID under its name. Any other 404, as from a proxy or for a missing CRD, becomes a 503.
class ApiCluster final : public Cluster {
 public:
  ApiCluster(kube::Client& client, api::Settings settings);

  Sources sources() override;

  Handle read_node(const std::string& name, Reply<Node> reply) override;
  Handle read_pod(const Ref& pod, Reply<Pod> reply) override;
  Handle read_task(const Ref& task, Reply<Task> reply) override;
  Handle read_last_event(const Ref& pod, Reply<PodEvent> reply) override;
  Handle find_pod(const Ref& task, int attempt, int member, Reply<Pod> reply) override;

  Handle add_finalizer(const Task& task, Reply<Task> reply) override;
  Handle remove_finalizer(const Task& task, Reply<Done> reply) override;
  Handle write_status(const Task& task, const TaskStatus& status, Reply<Task> reply) override;
  Handle delete_task(const Task& task, Reply<Done> reply) override;

  Handle create_pod(const Task& task, const Assignment& assignment, const PodOptions& options,
                    Reply<Creation> reply) override;
  Handle check_template(const Task& task, Reply<Creation> reply) override;

  Handle patch_pod(const Pod& pod, const PodPatch& patch, Reply<Pod> reply) override;
  Handle delete_pod(const Pod& pod, DeleteMode mode, Reply<Pod> reply) override;

  Handle create_placeholder(const Task& task, const PlaceholderOptions& options,
                            Reply<Ref> reply) override;
  Handle delete_placeholder(const Ref& pod, Reply<Done> reply) override;

  Handle discard_state(const VolumeClaim& claim, const DiscardedState& state,
                       Reply<Done> reply) override;

  Handle create_device_claim(const Ref& pod, const Assignment& assignment,
                             Reply<Done> reply) override;
  Handle delete_device_claim(const Ref& pod, Reply<Done> reply) override;

  Handle create_inventory(const std::string& node, Reply<Done> reply) override;
  Handle write_status(const NodeInventory& inventory, const InventoryStatus& status,
                      Reply<Done> reply) override;
  Handle delete_inventory(const NodeInventory& inventory, Reply<Done> reply) override;

  Handle write_tombstone(const Tombstone& tombstone, Reply<Tombstone> reply) override;
  Handle delete_tombstone(const Tombstone& tombstone, Reply<Done> reply) override;

  Handle create_attestation(const Attestation& attestation, Reply<Attestation> reply) override;
  Handle write_status(const Attestation& attestation, const Attestation::Status& status,
                      Reply<Attestation> reply) override;

  void record(const Event& event) override;

 private:
  kube::Client& client_;
  api::Settings settings_;
  api::TaskDecoder decode_task_;
  ApiEvents events_;
};

}  // namespace taskworker
