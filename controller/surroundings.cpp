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

Feed<Neighbour> Surroundings::neighbour_feed() {
  const auto put = [this](const Neighbour& neighbour) {
    if (neighbour.state == Neighbour::State::Stopped) return let_go(neighbour.uid);
    if (neighbour.state == Neighbour::State::WrittenOff) return wait_out(neighbour);
    dying_.erase(neighbour.uid);
    fleet_.put(neighbour);
    if (observer_) observer_->room_changed();
  };
  const auto remove = [this](const Uid& uid) {
    if (const Neighbour* known = lookup(fleet_.neighbours(), uid)) wait_out(*known);
  };
  return mirror<Neighbour>(fleet_.neighbours(), std::mem_fn(&Neighbour::uid), put, remove);
}

// No proof will come for a pod that is not ours, but its kubelet kills it within its grace.
void Surroundings::wait_out(const Neighbour& neighbour) {
  constexpr Seconds kTimeToKill{3};
  const Uid uid = neighbour.uid;
  if (neighbour.load.gpus == 0 && !neighbour.has_claims) return let_go(uid);
  if (dying_.contains(uid)) return;
  dying_[uid] = loop_.after(std::min(neighbour.grace, max_grace_) + kTimeToKill,
                            [this, uid] { let_go(uid); });
  fleet_.put_dying(neighbour);
  if (observer_) observer_->room_changed();
}

// `neighbour` is a copy, since the timer that holds it ends here.
void Surroundings::let_go(Uid neighbour) {
  if (!fleet_.neighbours().contains(neighbour)) return;
  fleet_.remove_neighbour(neighbour);
  if (observer_) observer_->room_changed();
  dying_.erase(neighbour);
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
Feed<T> Surroundings::plain_feed(std::map<std::string, T>& cache, KeyOf key_of,
                                 void (Observer::*tell)()) {
  const auto put = [this, &cache, key_of, tell](T object) {
    const std::string key = key_of(object);
    cache[key] = std::move(object);
    if (observer_ && tell) (observer_->*tell)();
  };
  const auto remove = [this, &cache, tell](const std::string& key) {
    cache.erase(key);
    if (observer_ && tell) (observer_->*tell)();
  };
  return mirror<T>(cache, key_of, put, remove);
}

Surroundings::Surroundings(kube::Loop& loop, Cluster& cluster, const Policy& policy,
                           std::function<void()> synced)
    : loop_(loop), max_grace_(policy.max_grace), synced_(std::move(synced)) {
  const auto path_of = [](const auto& object) { return object.ns + "/" + object.name; };
  watches_.push_back(cluster.watch_nodes(node_feed()));
  watches_.push_back(cluster.watch_neighbours(neighbour_feed()));
  watches_.push_back(cluster.watch_inventories(
      fleet_feed(fleet_.stored(), &NodeInventory::name, &Fleet::remove_inventory)));
  watches_.push_back(cluster.watch_shares(share_feed()));
  watches_.push_back(cluster.watch_device_slices(
      fleet_feed(fleet_.devices().slices(), &DeviceSlice::name, &Fleet::remove_slice)));
  watches_.push_back(cluster.watch_device_claims(
      fleet_feed(fleet_.devices().claims(), &DeviceClaim::uid, &Fleet::remove_claim)));
  watches_.push_back(
      cluster.watch_volume_claims(plain_feed(volumes_.claims, path_of, &Observer::claims_changed)));
  watches_.push_back(cluster.watch_volumes(
      plain_feed(volumes_.volumes, std::mem_fn(&Volume::name), &Observer::claims_changed)));
  // A task that a quota holds back asks again by itself.
  watches_.push_back(cluster.watch_quotas(plain_feed(quotas_.by_path, path_of, nullptr)));
}

Handle Surroundings::observe(Observer& observer) {
  observer_ = &observer;
  return Handle([this] { observer_ = nullptr; });
}

}  // namespace taskworker
