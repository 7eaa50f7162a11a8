#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "core/inventory.hpp"
#include "core/ledger.hpp"
#include "core/node.hpp"

namespace taskworker {

// A node, and how much of it can be granted.
struct Host {
  Node node;
  Inventory inventory;
  Share total;
  Share attainable;  // What would be free if every worker that is not fenced finished.
  Share free;
  std::optional<Ref> fenced_by;
};

// Nodes, other pods and the ledger, kept in the order in which placement tries them.
class Fleet {
 public:
  // Fewest free GPUs first, so that whole nodes stay free, and among those the smallest node.
  using Order = std::map<std::tuple<std::int64_t, std::int64_t, std::string>, const Host*>;

  void put_node(Node node);
  void remove_node(const std::string& name);

  void put_neighbour(const Neighbour& neighbour);
  void remove_neighbour(const Uid& uid);

  void hold(const Uid& holder, Hold hold);
  void release(const Uid& holder);

  [[nodiscard]] const Node* node(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, Host>& hosts() const { return hosts_; }
  [[nodiscard]] const std::map<Uid, Neighbour>& neighbours() const { return neighbours_; }
  [[nodiscard]] const Order& order() const { return order_; }
  [[nodiscard]] const Ledger& ledger() const { return ledger_; }

  // Rises with every change other than workers coming and going. What could never be granted stays
  // so until then.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  void recount(const std::string& name);

  Ledger ledger_;
  std::map<std::string, Host> hosts_;
  std::map<Uid, Neighbour> neighbours_;
  std::map<std::string, Load> neighbour_load_;
  Order order_;
  rv1::Id next_rank_ = 0;
  std::uint64_t generation_ = 0;
};

}  // namespace taskworker
