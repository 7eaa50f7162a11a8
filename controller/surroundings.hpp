#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "controller/cluster.hpp"
#include "core/fleet.hpp"
#include "core/policy.hpp"
#include "core/volumes.hpp"
#include "kube/loop.hpp"

namespace taskworker {

// The caches of what placement looks at. They are the large ones, and a standby keeps them warm.
class Surroundings {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void node_changed(const std::string& name) = 0;
    virtual void room_changed() = 0;
    virtual void claims_changed() = 0;
    virtual void sharing_toggled() = 0;  // The first GPUShare has come, or the last has gone.
  };

  // Calls `synced` once, when every cache has been filled.
  Surroundings(kube::Loop& loop, Cluster& cluster, const Policy& policy,
               std::function<void()> synced);

  // There is one observer at a time, until its handle is destroyed.
  Handle observe(Observer& observer);

  [[nodiscard]] Fleet& fleet() { return fleet_; }
  [[nodiscard]] const Volumes& volumes() const { return volumes_; }
  [[nodiscard]] const Quotas& quotas() const { return quotas_; }

 private:
  template <class T, class Keys, class KeyOf, class Put, class Remove>
  Feed<T> mirror(const Keys& cache, KeyOf key_of, Put put, Remove remove);

  Feed<Node> node_feed();
  Feed<Neighbour> neighbour_feed();
  void wait_out(const Neighbour& neighbour);
  void let_go(Uid neighbour);
  Feed<GpuShare> share_feed();
  template <class T, class Key>
  Feed<T> fleet_feed(const std::map<Key, T>& cache, Key T::* key,
                     void (Fleet::*remove)(const Key&));
  template <class T, class KeyOf>
  Feed<T> plain_feed(std::map<std::string, T>& cache, KeyOf key_of, void (Observer::*tell)());

  kube::Loop& loop_;
  Seconds max_grace_;
  std::function<void()> synced_;
  int unlisted_ = 0;
  Observer* observer_ = nullptr;
  Fleet fleet_;
  Volumes volumes_;
  Quotas quotas_;
  std::map<Uid, Handle> dying_;  // Neighbours, each until its grace is over.
  std::vector<Handle> watches_;
};

}  // namespace taskworker
