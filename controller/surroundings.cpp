#include "controller/surroundings.hpp"

#include <set>

namespace taskworker {

// A feed that keeps `cache` equal to the collection, through `put` and `remove`.
template <class T, class Keys, class KeyOf, class Put, class Remove>
Feed<T> Surroundings::mirror(const Keys& cache, KeyOf key_of, Put put, Remove remove) {
  ++unlisted_;
  auto listed = [=, this, &cache, first = true](std::vector<T> objects, Version) mutable {
    std::set<typename Keys::key_type> gone;
    for (const auto& entry : cache) gone.insert(gone.end(), entry.first);
    for (T& object : objects) {
      gone.erase(key_of(object));
      put(std::move(object));
    }
    for (const auto& key : gone) remove(key);
    if (std::exchange(first, false) && --unlisted_ == 0) synced_();
  };
  return {listed, put, [=](const T& object) { remove(key_of(object)); }};
}

Feed<Node> Surroundings::node_feed() {
  const auto put = [this](Node node) {
    const std::string name = node.name;
    fleet_.put(std::move(node));
    if (observer_) observer_->node_changed(name);
  };
  const auto remove = [this](const std::string& name) {
    fleet_.remove_node(name);
    if (observer_) observer_->node_changed(name);
  };
  return mirror<Node>(fleet_.hosts(), [](const Node& node) { return node.name; }, put, remove);
}

Feed<GpuShare> Surroundings::share_feed() {
  const auto change = [this](const std::function<void()>& action) {
    const bool had_none = fleet_.shares().empty();
    action();
    if (observer_ && had_none != fleet_.shares().empty()) observer_->sharing_toggled();
    if (observer_) observer_->room_changed();
  };
  return mirror<GpuShare>(
      fleet_.shares(), std::mem_fn(&GpuShare::ns),
      [this, change](const GpuShare& share) { change([&] { fleet_.put(share); }); },
      [this, change](const std::string& ns) { change([&] { fleet_.remove_share(ns); }); });
}

template <class T, class Key>
Feed<T> Surroundings::fleet_feed(const std::map<Key, T>& cache, Key T::* key,
                                 void (Fleet::*remove)(const Key&)) {
  const auto put = [this](T object) {
    fleet_.put(std::move(object));
    if (observer_) observer_->room_changed();
  };
  const auto erase = [this, remove](const Key& gone) {
    (fleet_.*remove)(gone);
    if (observer_) observer_->room_changed();
  };
  return mirror<T>(cache, std::mem_fn(key), put, erase);
}

template <class T, class KeyOf>
Feed<T> Surroundings::storage_feed(std::map<std::string, T>& cache, KeyOf key_of) {
  const auto put = [this, &cache, key_of](T object) {
    const std::string key = key_of(object);
    cache[key] = std::move(object);
    if (observer_) observer_->claims_changed();
  };
  const auto remove = [this, &cache](const std::string& key) {
    cache.erase(key);
    if (observer_) observer_->claims_changed();
  };
  return mirror<T>(cache, key_of, put, remove);
}

Surroundings::Surroundings(Cluster& cluster, std::function<void()> synced)
    : synced_(std::move(synced)) {
  watches_.push_back(cluster.watch_nodes(node_feed()));
  watches_.push_back(cluster.watch_neighbours(
      fleet_feed(fleet_.neighbours(), &Neighbour::uid, &Fleet::remove_neighbour)));
  watches_.push_back(cluster.watch_inventories(
      fleet_feed(fleet_.stored(), &NodeInventory::name, &Fleet::remove_inventory)));
  watches_.push_back(cluster.watch_shares(share_feed()));
  watches_.push_back(cluster.watch_device_slices(
      fleet_feed(fleet_.devices().slices(), &DeviceSlice::name, &Fleet::remove_slice)));
  watches_.push_back(cluster.watch_device_claims(
      fleet_feed(fleet_.devices().claims(), &DeviceClaim::uid, &Fleet::remove_claim)));
  watches_.push_back(cluster.watch_volume_claims(storage_feed(
      volumes_.claims, [](const VolumeClaim& claim) { return claim.ns + "/" + claim.name; })));
  watches_.push_back(cluster.watch_volumes(
      storage_feed(volumes_.volumes, [](const Volume& volume) { return volume.name; })));
}

Handle Surroundings::observe(Observer& observer) {
  observer_ = &observer;
  return Handle([this] { observer_ = nullptr; });
}

}  // namespace taskworker
