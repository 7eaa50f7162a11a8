#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/model/basics.hpp"
#include "core/model/index.hpp"

namespace taskworker {

// A whole, exclusive GPU that a DRA driver publishes.
struct PublishedGpu {
  std::string name;  // Within its pool.
  std::string uuid;
  std::string product;
  std::int64_t memory_mib = 0;
  bool taken = false;  // By a claim, other than one of ours for this UUID.
};

// A ResourceSlice.
struct DeviceSlice {
  std::string name;
  std::string node;
  std::string pool;
  std::int64_t generation = 0;
  std::vector<PublishedGpu> gpus;
};

// What a ResourceClaim or a ResourceClaimTemplate asks for.
struct DeviceRequests {
  std::string ns;
  std::string name;
  std::vector<std::string> classes;
};

// A ResourceClaim. It knows a device by its name, which another GPU may have taken since.
struct DeviceClaim {
  Uid uid;
  std::vector<std::pair<std::string, std::string>> gpus;  // Pools and names, once allocated.
  std::vector<std::string> granted;  // Its UUIDs, if it is ours. The ledger answers for those.
  std::vector<Uid> pods;             // That it is reserved for.
  DeviceRequests requests;
};

// What DRA knows of each node's GPUs. Each change returns the nodes that it concerns.
class DeviceDirectory {
 public:
  using Nodes = std::set<std::string>;

  Nodes put(DeviceSlice slice);
  Nodes put(DeviceClaim claim);
  Nodes remove_slice(const std::string& name);
  Nodes remove_claim(const Uid& uid);

  // A claim is deallocated once the API has lost its pod. These keep its GPUs taken for longer.
  void retain_for(const Uid& pod);
  void let_go_of(const Uid& pod);

  // From the newest generation of each pool, in the driver's order, and each UUID once.
  [[nodiscard]] std::vector<PublishedGpu> gpus_on(const std::string& node) const;

  [[nodiscard]] const std::map<std::string, DeviceSlice>& slices() const { return slices_; }
  [[nodiscard]] const std::map<Uid, DeviceClaim>& claims() const { return claims_; }

 private:
  void add_nodes_of(const DeviceClaim& claim, Nodes& nodes) const;
  [[nodiscard]] bool outdated(const DeviceSlice& slice) const;

  std::map<std::string, DeviceSlice> slices_;
  std::map<Uid, DeviceClaim> claims_;
  Index<std::string, std::string> slices_on_node_;
  Index<std::string, std::string> slices_in_pool_;
  Index<std::pair<std::string, std::string>> claims_on_gpu_;
  std::multimap<Uid, std::pair<std::string, std::string>> retained_;  // By pod.
};

}  // namespace taskworker
