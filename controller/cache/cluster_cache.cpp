#include "controller/cache/cluster_cache.hpp"

#include <algorithm>

#include "kube/informer.hpp"

namespace taskworker {

template <class T, class Store, class KeyOf, class Put, class Remove>
void ClusterCache::inform(const Source<T>& source, const Store& store, KeyOf key_of, Put put,
                          Remove remove, const Signal<>& changed) {
  ++unlisted_;
  watches_.push_back(source(kube::keep_in_sync<T>(
      store, key_of,
      [put, &changed](T object) {
        put(std::move(object));
        changed();
      },
      [remove, &changed](const typename Store::key_type& key) {
        remove(key);
        changed();
      },
      [this, first = std::make_shared<bool>(true)] {
        if (std::exchange(*first, false) && --unlisted_ == 0) synced_();
      })));
}

ClusterCache::ClusterCache(kube::Loop& loop, const Sources& sources, const Policy& policy,
                           std::function<void()> synced)
    : loop_(loop), max_grace_(policy.max_grace), synced_(std::move(synced)) {
  const auto name_of = [](const auto& object) { return object.name; };
  const auto path_of = [](const auto& object) { return object.ns + "/" + object.name; };
  const auto uid_of = [](const auto& object) { return object.uid; };
  const auto into_fleet = [this](const auto& source, const auto& store, auto key_of, auto remove) {
    inform(
        source, store, key_of, [this](auto object) { fleet.put(std::move(object)); },
        std::bind_front(remove, &fleet), changes.capacity);
  };
  const auto into_map = [this](const auto& source, auto& store, auto key_of,
                               const Signal<>& changed) {
    inform(
        source, store, key_of,
        [&store, key_of](const auto& object) { store[key_of(object)] = object; },
        [&store](const std::string& key) { store.erase(key); }, changed);
  };

  inform(
      sources.nodes, fleet.hosts(), name_of, std::bind_front(&ClusterCache::put_node, this),
      [this](const std::string& name) {
        returning_.erase(name);
        fleet.remove_node(name);
        changes.node(name);
      },
      changes.capacity);
  inform(
      sources.neighbours, fleet.neighbours(), uid_of,
      std::bind_front(&ClusterCache::put_neighbour, this),
      [this](const Uid& uid) {
        if (const Neighbour* known = lookup(fleet.neighbours(), uid)) wait_out(*known);
      },
      changes.capacity);
  inform(
      sources.shares, fleet.shares(), std::mem_fn(&GpuShare::ns),
      [this](const GpuShare& share) { change_shares([&] { fleet.put(share); }); },
      [this](const std::string& ns) { change_shares([&] { fleet.remove_share(ns); }); },
      changes.capacity);
  inform(sources.reports, fleet.reports(), name_of,
         std::bind_front(&ClusterCache::put_report, this),
         std::bind_front(&Fleet::remove_report, &fleet), changes.capacity);
  into_fleet(sources.inventories, fleet.stored(), name_of, &Fleet::remove_inventory);
  into_fleet(sources.device_slices, fleet.devices().slices(), name_of, &Fleet::remove_slice);
  into_fleet(sources.device_claims, fleet.devices().claims(), uid_of, &Fleet::remove_claim);
  into_map(sources.volume_claims, volumes.claims, path_of, changes.volumes);
  into_map(sources.volumes, volumes.volumes, name_of, changes.volumes);
  // A task that one of these holds back asks again by itself.
  static const Signal<> unheard;
  into_map(sources.quotas, quotas.by_path, path_of, unheard);
  into_map(sources.claim_templates, device_classes.templates, path_of, unheard);
  into_map(sources.device_classes, device_classes.classes, name_of, unheard);
  fleet.gpu_lost.listen([this](const Hold& hold) { changes.gpu_lost(hold); });
}

// A node that comes back may still run a worker that was attested to be gone. If its Node was
// deleted, so was its agent's pod, and the next one needs a moment to say so.
void ClusterCache::put_node(Node node) {
  constexpr Seconds kAgentsStart{30};
  const std::string name = node.name;
  const std::optional<Time> since = node.agent_due_since;
  const Node* known = fleet.node(name);
  const NodeReport* report = lookup(fleet.reports(), name);
  const bool rebooted = report && report->boot_id != node.machine.boot_id;
  const bool returned = since && !rebooted && !(known && known->agent_due_since == since);
  fleet.put(std::move(node));
  if (returned && loop_.wall_time() < *since + kAgentsStart) {
    fleet.set_awaiting_agent(name, true);
    returning_[name] = loop_.after(kAgentsStart, [this, name] {
      fleet.set_awaiting_agent(name, false);
      changes.capacity();
    });
  }
  changes.node(name);
}

void ClusterCache::rest(const std::string& node) {
  constexpr Seconds kRest{5};
  fleet.set_resting(node, true);
  resting_[node] = loop_.after(kRest, [this, node] { end_rest(node); });
}

// `node` is a copy, since the timer that holds it ends here.
void ClusterCache::end_rest(std::string node) {
  fleet.set_resting(node, false);
  changes.capacity();
  resting_.erase(node);
}

void ClusterCache::change_shares(const std::function<void()>& change) const {
  const bool had_none = fleet.shares().empty();
  change();
  if (had_none != fleet.shares().empty()) changes.sharing();
}

void ClusterCache::put_report(NodeReport report) {
  const std::string node = report.name;
  const NodeReport* known = lookup(fleet.reports(), node);
  for (const ReportedGpu& gpu : report.gpus) {
    if (!gpu.fault.empty() && !(known && std::ranges::count(known->gpus, gpu) > 0))
      changes.gpu_sick(node, gpu);
  }
  fleet.put(std::move(report));
  changes.report(node);
}

void ClusterCache::put_neighbour(const Neighbour& neighbour) {
  if (neighbour.state == Neighbour::State::Stopped) return let_go(neighbour.uid);
  if (neighbour.state == Neighbour::State::WrittenOff) return wait_out(neighbour);
  dying_.erase(neighbour.uid);
  if (!neighbour.volume_claims.empty() && !fleet.neighbours().contains(neighbour.uid))
    changes.volumes();
  fleet.put(neighbour);
}

// No proof will come for a pod that is not ours, but its kubelet kills it within its grace.
void ClusterCache::wait_out(const Neighbour& neighbour) {
  constexpr Seconds kTimeToKill{3};
  const Uid uid = neighbour.uid;
  if (neighbour.load.gpus == 0 && !neighbour.has_claims) return let_go(uid);
  if (dying_.contains(uid)) return;
  dying_[uid] = loop_.after(std::min(neighbour.grace, max_grace_) + kTimeToKill, [this, uid] {
    changes.capacity();
    let_go(uid);
  });
  fleet.put_dying(neighbour);
}

// `neighbour` is a copy, since the timer that holds it ends here.
void ClusterCache::let_go(Uid neighbour) {
  const Neighbour* known = lookup(fleet.neighbours(), neighbour);
  if (known && !known->volume_claims.empty()) changes.volumes();
  fleet.remove_neighbour(neighbour);
  dying_.erase(neighbour);
}

}  // namespace taskworker
