#include "tests/sim/checkers/placement_referee.hpp"

#include <algorithm>

namespace taskworker::sim {
namespace {

// Null unless the task has one that its user may rely on.
const Reservation* committed_reservation(const Task& task) {
  const auto& reservation = task.status.reservation;
  return reservation && reservation->expires_at ? &*reservation : nullptr;
}

bool chooses_ids(const Override& spec) {
  return spec.resources || (!spec.gpu_devices.empty() && gpu_index(spec.gpu_devices.front()));
}

}  // namespace

PlacementReferee::PlacementReferee(Stage& stage, Referee& referee)
    : stage_(stage), referee_(referee) {
  stage.api.pods.listen([this](const auto& change) {
    if (change.before && change.after && change.before->gated && !change.after->gated) {
      pod_ungated(stage_.truth.pods.at(change.after->ref.uid));
    }
  });
  stage.api.tasks.listen([this](const auto& change) {
    if (!change.before || !change.after) return;
    const Task& task = *change.after;
    const Reservation* before = committed_reservation(*change.before);
    const Reservation* after = committed_reservation(task);
    if (!before && after) reservation_made(task);
    if (before && !after) reservation_ended(*before, task);
    if (before && after && (*before != *after || is_final(task.status.phase))) {
      referee_.fail(Promise::Placement,
                    "the reservation of " + task.ref.uid.str() + " changed or outlived it");
    }
  });
  stage.api.inventories.listen([this](const auto& change) {
    if (change.after) inventory_changed(change.before, *change.after);
  });
}

void PlacementReferee::pod_ungated(const PodFacts& pod) {
  if (!pod.window.empty() || !referee_.may_run(pod)) return;
  const Assignment& assignment = pod.assignment;
  if (pod.let_go && assignment.grant.binding == Binding::Dra && !pod.claimed) {
    referee_.fail(Promise::Placement, "pod " + pod.ref.uid.str() + " was ungated with no claim");
  }
  if (pod.let_go && assignment.grant.load.gpus > 0) check_limit(assignment.task.ns);
  for (const Task* task : stage_.api.tasks.all()) {
    if (task->ref == assignment.task) {
      check_grant(*task, assignment.grant);
    } else if (committed_reservation(*task)) {
      check_apart(*task, assignment, pod.ref.uid);
    }
  }
}

void PlacementReferee::check_grant(const Task& task, const Grant& grant) {
  const auto wrong = [&](std::string_view what) {
    referee_.fail(Promise::Placement,
                  fmt::format("task {} was granted {}", task.ref.uid.str(), what));
  };
  if (grant.load != task.spec->needs.load) wrong("more or less than its pod asks for");
  if (grant.node.empty()) return;
  const std::size_t gpus = task.spec->needs.demand.gpus;
  const std::size_t devices = grant.binding == Binding::DevicePlugin ? 0 : gpus;
  if (grant.gpus.size() != gpus || grant.devices.size() != devices) wrong("a wrong number of GPUs");

  const std::string& property = stage_.truth.tasks.at(task.ref.uid).property;
  const Node* node = stage_.api.nodes.find(grant.node);
  if (const std::string& key = task.spec->needs.topology_key;
      node && !key.empty() && !node->labels.contains(key)) {
    wrong("a node without its topology key");
  }
  if (property.empty() || !node) return;
  stage_.journal.count("grant: under a constraint");
  const bool excluded = property.starts_with('^');
  if (node->labels.contains(property.substr(excluded ? 1 : 0)) == excluded) {
    wrong("a node that its constraint rules out");
  }
}

void PlacementReferee::check_limit(const std::string& ns) {
  const GpuShare* share = stage_.api.shares.find(ns);
  if (!share || !share->limit) return;
  std::int64_t held = 0;
  for (const auto& [uid, pod] : stage_.truth.pods) {
    if (pod.ref.ns == ns && pod.let_go && pod.window.empty() && referee_.may_run(pod)) {
      held += pod.assignment.grant.load.gpus;
    }
  }
  for (const Task* task : stage_.api.tasks.all()) {
    const Reservation* reservation = committed_reservation(*task);
    if (reservation && task->ref.ns == ns) held += reservation->grant.load.gpus;
  }
  if (held == *share->limit) stage_.journal.count("grant: up to a limit");
  if (held > *share->limit)
    referee_.fail(Promise::Placement, "namespace " + ns + " is over its limit");
}

void PlacementReferee::reservation_made(const Task& task) {
  check_limit(task.ref.ns);
  check_grant(task, task.status.reservation->grant);
  for (const Task* other : stage_.api.tasks.all()) {
    const Reservation* reservation = committed_reservation(*other);
    if (!reservation || other->ref == task.ref) continue;
    check_apart(task,
                {.task = other->ref, .owner = other->spec->owner, .grant = reservation->grant},
                other->ref.uid);
  }
  for (const auto& [uid, pod] : stage_.truth.pods) {
    if (pod.ungated && pod.window.empty() && referee_.may_run(pod)) {
      check_apart(task, pod.assignment, uid);
    }
  }
}

void PlacementReferee::check_apart(const Task& reserver, const Assignment& other,
                                   const Uid& holder) {
  const auto both = [&](Promise promise, std::string_view shared) {
    referee_.fail(promise, fmt::format("task {} has reserved the {} that {} has",
                                       reserver.ref.uid.str(), shared, holder.str()));
  };
  if (share_a_gpu(reserver.status.reservation->grant, other.grant)) both(Promise::OneHolder, "GPU");
  const std::string& owner = reserver.spec->owner;
  if (!owner.empty() && owner == other.owner && reserver.ref.ns == other.task.ns) {
    both(Promise::NoGuess, "owner's turn");
  }
}

void PlacementReferee::reservation_ended(const Reservation& reservation, const Task& task) {
  const auto ended = [&](std::string_view how, bool rightly) {
    stage_.journal.count(how);
    if (rightly) return;
    referee_.fail(Promise::Placement,
                  fmt::format("{}, wrongly, for task {}", how, task.ref.uid.str()));
  };
  const TaskStatus& status = task.status;
  const bool has_template = !task.spec->reserving;
  if (status.why.reason == "ReservationExpired") {
    ended("reservation: expired", !has_template && stage_.clock.time() >= *reservation.expires_at);
  } else if (status.why.reason == "ReservationLost") {
    ended("reservation: lost", has_template);
  } else if (status.phase == Phase::Cancelled) {
    ended("reservation: cancelled", task.cancel || task.deleting);
  } else if (!has_template || status.attempts.empty()) {
    ended("reservation: dropped", false);
  } else {
    const Grant& used = status.attempts.back().grant;
    const Grant& reserved = reservation.grant;
    ended("reservation: used",
          reserved.node.empty() || (used.node == reserved.node && used.gpus == reserved.gpus &&
                                    used.devices == reserved.devices));
  }
}

void PlacementReferee::inventory_changed(const NodeInventory* before,
                                         const NodeInventory& inventory) {
  if (chooses_ids(inventory.spec)) renumbered_.insert(inventory.name);
  if (!inventory.status) return;
  const InventoryStatus& status = *inventory.status;
  for (const NodeInventory* other : stage_.api.inventories.all()) {
    if (other->name != inventory.name && other->status && other->status->rank == status.rank) {
      contested_ranks_.insert(status.rank);
    }
  }
  if (!before || !before->status || *before->status == status) return;

  const InventoryStatus& earlier = *before->status;
  if (earlier.rank != status.rank && !contested_ranks_.contains(earlier.rank)) {
    referee_.fail(Promise::Placement, "the rank of " + inventory.name + " changed");
  }
  if (renumbered_.contains(inventory.name)) return;
  for (const Device& device : earlier.devices) {
    const auto now = std::ranges::find(status.devices, device.name, &Device::name);
    if (now == status.devices.end() || now->id != device.id) {
      referee_.fail(Promise::Placement, device.name + " did not keep its ID");
    }
  }
}

}  // namespace taskworker::sim
