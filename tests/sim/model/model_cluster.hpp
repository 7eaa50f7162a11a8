#pragma once

#include "controller/clients/cluster.hpp"
#include "kube/lease.hpp"
#include "tests/sim/checkers/referee.hpp"
#include "tests/sim/model/link.hpp"

namespace taskworker::sim {

// One replica's view of the model API server. It tells the referee what the replica has done.
class ModelCluster final : public Cluster, public kube::LeaseStore {
 public:
  ModelCluster(Stage& stage, Link& link, Referee& referee, std::string identity)
      : stage_(stage),
        api_(stage.api),
        link_(link),
        referee_(referee),
        identity_(std::move(identity)) {}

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

  Handle watch(Feed<kube::Lease> feed) override;
  Handle read(Reply<kube::Lease> reply) override;
  Handle write(const kube::Lease& lease, Reply<kube::Lease> reply) override;

  [[nodiscard]] bool holds_lease() const;

 private:
  // As this replica's flags make it.
  [[nodiscard]] Task as_decoded(Task task) const;
  [[nodiscard]] Reply<Task> decoding(Reply<Task> reply) const;
  Handle post_pod(std::string_view verb, const Task& task, std::function<Result<Creation>()> serve,
                  Reply<Creation> reply);
  Handle apply(const Pod& pod, const patch::LiftGate& patch, Reply<Pod> reply);
  Handle apply(const Pod& pod, const patch::Halt& patch, Reply<Pod> reply);
  Handle apply(const Pod& pod, const patch::AddFinalizer& patch, Reply<Pod> reply);
  Handle apply(const Pod& pod, const patch::RecordAssignment& patch, Reply<Pod> reply);
  Handle apply(const Pod& pod, const patch::Release& patch, Reply<Pod> reply);
  Handle edit_pod(std::string_view verb, const Pod& pod, ApiServer::Edit<Pod> edit,
                  Reply<Pod> reply);

  Stage& stage_;
  ApiServer& api_;
  Link& link_;
  Referee& referee_;
  std::string identity_;
  bool misconfigured_ = stage_.truth.flag_missing;
  std::set<Uid> known_tombstones_;
};

}  // namespace taskworker::sim
