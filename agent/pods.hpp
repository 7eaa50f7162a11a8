#pragma once

#include <map>
#include <set>
#include <string>

#include "core/model/pod.hpp"
#include "core/model/signal.hpp"
#include "kube/client.hpp"

namespace taskworker::agent {

// The pods of one node that may still run, and its tombstones. It uses no label, since a worker
// that loses ours would look gone.
class Pods {
 public:
  struct Entry {
    Pod pod;
    bool uses_gpus = false;
  };

  Pods(kube::Client& client, std::string node, std::string gpu_resource);

  // Lists the pods anew, in case the watch has died unnoticed.
  void relist();

  [[nodiscard]] bool synced() const { return !listing_ && tombstones_listed_; }
  [[nodiscard]] const std::map<Uid, Entry>& all() const { return pods_; }
  [[nodiscard]] const Pod* find(const std::string& path) const;
  [[nodiscard]] const std::map<Uid, Tombstone>& tombstones() const { return tombstones_; }

  Signal<const Pod&> changed;  // Also just before it leaves `all`.
  Signal<const Uid&> left;
  Signal<const Uid&> tombstone_changed;
  Signal<> listed;

 private:
  void put(Entry entry);
  void remove(const Uid& pod);

  kube::Client& client_;
  std::string node_;
  std::string gpu_resource_;
  std::map<Uid, Entry> pods_;
  std::map<Uid, Tombstone> tombstones_;
  bool listing_ = false;
  bool tombstones_listed_ = false;
  kube::Handle pod_watch_;
  kube::Handle tombstone_watch_;
};

}  // namespace taskworker::agent
