#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "core/capacity/devices.hpp"
#include "core/capacity/host.hpp"
#include "core/capacity/ledger.hpp"
#include "core/capacity/neighbours.hpp"
#include "core/capacity/ranks.hpp"
#include "core/capacity/sharing.hpp"
#include "core/model/signal.hpp"

namespace taskworker {

// Nodes, their inventories, other pods and the ledger, in the order in which placement tries them.
class Fleet {
 public:
  // Fewest free GPUs first, so that whole nodes stay free, and among those the smallest node.
  using Order = std::map<std::tuple<std::int64_t, std::int64_t, std::string>, const Host*>;

  void put(Node node);
  void put(const Neighbour& neighbour);
  void put(NodeInventory stored);
  void put(GpuShare share);
  void put(NodeReport report);
  void put(DeviceSlice slice) { recount(devices_.put(std::move(slice))); }
  void put(DeviceClaim claim) { recount(devices_.put(std::move(claim))); }

  // The API says that it is gone, but its processes may not be. It keeps only its GPUs.
  void put_dying(Neighbour neighbour);

  void remove_node(const std::string& name);
  void remove_neighbour(const Uid& uid);
  void remove_inventory(const std::string& name);
  void remove_report(const std::string& name);
  void remove_share(const std::string& ns);
  void remove_slice(const std::string& name) { recount(devices_.remove_slice(name)); }
  void remove_claim(const Uid& uid) { recount(devices_.remove_claim(uid)); }

  void hold(const Uid& holder, Hold hold);
  void release(const Uid& holder);
  void set_resting(const std::string& name, bool resting);
  void set_awaiting_agent(const std::string& name, bool awaiting);

  // Takes ranks and device IDs from the stored inventories, in place of any made up so far. A new
  // leader calls it once. Those that its cache brings later are taken as they come.
  void adopt_stored_ids();

  // What the NodeInventory of this name should show, or nullopt if there should be none.
  std::optional<InventoryStatus> inventory_status(const std::string& name);

  // The names whose `inventory_status` may have changed since the last call.
  std::set<std::string> take_recounted() { return std::exchange(recounted_, {}); }

  [[nodiscard]] const Node* node(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, Host>& hosts() const { return hosts_; }
  [[nodiscard]] const std::map<Uid, Neighbour>& neighbours() const { return neighbours_.all(); }
  [[nodiscard]] const std::map<std::string, NodeInventory>& stored() const { return stored_; }
  [[nodiscard]] const std::map<std::string, GpuShare>& shares() const { return shares_; }
  [[nodiscard]] const std::map<std::string, NodeReport>& reports() const { return reports_; }
  [[nodiscard]] const Neighbours& neighbours_by_node() const { return neighbours_; }
  [[nodiscard]] const DeviceDirectory& devices() const { return devices_; }
  [[nodiscard]] const Order& order() const { return order_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }
  // Where pods and offers mount the PersistentVolumeClaim namespace/name. Sorted.
  [[nodiscard]] std::vector<std::string> nodes_mounting(const std::string& claim) const;
  // How many nodes have GPUs of each size, in MiB. 0 stands for an unknown size.
  [[nodiscard]] const std::map<std::int64_t, int>& gpu_sizes() const { return gpu_sizes_; }

  // Rises with every change other than ordinary workers coming and going. What could never be
  // granted stays so until then.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  Signal<const Hold&> gpu_lost;  // Its node no longer offers a GPU that it may be using.

 private:
  void count_sizes(const Inventory& inventory, int sign);
  void report_losses(const Inventory& before, const Inventory& after,
                     const Ledger::Usage& usage) const;
  void recount(const std::string& name);
  void recount(const std::set<std::string>& names);
  Inventory derive(const Host& host, const Ledger::Usage& usage);
  void adopt_stored_rank(const std::string& name);

  Ledger ledger_;
  std::map<std::string, Host> hosts_;
  Neighbours neighbours_;
  std::map<std::string, NodeInventory> stored_;
  std::map<std::string, GpuShare> shares_;
  std::map<std::string, NodeReport> reports_;
  DeviceDirectory devices_;
  Ranks ranks_;
  Order order_;
  std::map<std::int64_t, int> gpu_sizes_;
  std::set<std::string> recounted_;
  std::uint64_t generation_ = 0;
};

}  // namespace taskworker
