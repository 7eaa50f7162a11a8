#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "controller/clients/cluster.hpp"
#include "core/capacity/fleet.hpp"
#include "core/model/policy.hpp"
#include "core/model/signal.hpp"
#include "kube/loop.hpp"

namespace taskworker {

// What placement looks at. These are the large caches, and a standby keeps them warm.
class ClusterCache {
 public:
  struct Changes {
    Signal<const std::string&> node;
    Signal<const std::string&> report;  // Of this node's agent.
    Signal<const std::string&, const ReportedGpu&> gpu_sick;
    Signal<> capacity;  // Nodes, other pods, devices, inventories or shares.
    Signal<> volumes;
    Signal<> sharing;  // The first GPUShare has come, or the last has gone.
    Signal<const Hold&> gpu_lost;
  };

  // Calls `synced` once, when every cache has been filled.
  ClusterCache(kube::Loop& loop, const Sources& sources, const Policy& policy,
               std::function<void()> synced);

  // Keeps a node's GPUs from being granted for a moment, as while its device plugin restarts.
  void rest(const std::string& node);

  Fleet fleet;
  Volumes volumes;
  DeviceClasses device_classes;
  Quotas quotas;
  Changes changes;  // A leader's listeners, which it clears when its term ends.

 private:
  template <class T, class Store, class KeyOf, class Put, class Remove>
  void inform(const Source<T>& source, const Store& store, KeyOf key_of, Put put, Remove remove,
              const Signal<>& changed);

  void put_node(Node node);
  void put_report(NodeReport report);
  void put_neighbour(const Neighbour& neighbour);
  void wait_out(const Neighbour& neighbour);
  void let_go(Uid neighbour);
  void end_rest(std::string node);
  void change_shares(const std::function<void()>& change) const;

  kube::Loop& loop_;
  Seconds max_grace_;
  std::function<void()> synced_;
  int unlisted_ = 0;
  std::map<Uid, Handle> dying_;  // Neighbours, each until its grace is over.
  std::map<std::string, Handle> resting_;
  std::map<std::string, Handle> returning_;
  std::vector<Handle> watches_;
};

}  // namespace taskworker
