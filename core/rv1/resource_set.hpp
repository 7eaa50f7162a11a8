// Cores and GPUs on a set of nodes: version 1 of Flux's "R" (RFC 20).
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "constraint.hpp"
#include "idset.hpp"
#include "property_name.hpp"

namespace rv1 {

struct Node {
  Id rank = 0;
  std::string host;  // Several ranks may share one.
  IdSet cores;
  IdSet gpus;

  bool empty() const { return cores.empty() && gpus.empty(); }
  bool operator==(const Node&) const = default;
};

// Every rank in a set has at least one core or GPU. Operations match nodes by rank, never by host
// name, and a method that throws Error leaves the set as it was.
class ResourceSet {
 public:
  using Properties = std::map<std::string, IdSet, std::less<>>;  // Name to one or more ranks.

  // Limits on decoding, where a few bytes can describe a great many nodes.
  static constexpr std::size_t kMaxRanks = 1 << 18;
  // Of cores and GPUs, summed over ranks; and of ranks, summed over properties.
  static constexpr std::size_t kMaxIdRanges = 1 << 23;

  // Reading and writing. Unknown keys are dropped, and the output is canonical.

  static ResourceSet from_json(const nlohmann::json& json);
  static ResourceSet parse(std::string_view json_text);
  nlohmann::json to_json() const;
  std::string str() const;  // Compact JSON.
  // A summary for people: "rank[0,2]/core[0-3],gpu1 rank1/core5".
  std::string dumps() const;

  // Queries.

  bool empty() const { return nodes_.empty(); }
  const std::vector<Node>& nodes() const { return nodes_; }  // By ascending rank.
  const Node* find(Id rank) const;                           // Null if absent.
  std::size_t nnodes() const { return nodes_.size(); }
  // The total of "core" or "gpu" ids; 0 for any other name.
  std::uint64_t count(std::string_view resource) const;
  IdSet ranks() const;
  std::string nodelist() const;  // A hostlist, in rank order.
  const Properties& properties() const { return properties_; }
  PropertyNames properties_of(Id rank) const;
  double starttime() const { return starttime_; }  // Epoch seconds; 0 if unset.
  double expiration() const { return expiration_; }
  std::optional<std::int64_t> nslots() const { return nslots_; }
  nlohmann::json scheduling() const;  // A scheduler's own data; null if absent.

  // Changes in place. The times, nslots and scheduling stay, and those of `other` play no part.

  // If the rank is present, merges the ids and keeps its host name. A new rank with no core and no
  // GPU holds nothing and is left out. Adding ranks in ascending order is the fastest.
  void add_node(Node node, const PropertyNames& properties = {});
  // Merges ids and properties. A shared rank keeps this set's host name.
  void append(const ResourceSet& other);
  // Like append, but only new ranks bring their properties.
  void add(const ResourceSet& other);
  void remove_ranks(IdSet removed);  // Ignores unknown ranks.
  // Gives the property to the ranks `holders`, which must be present, or to all.
  void set_property(std::string_view name, const IdSet& holders);
  void set_property(std::string_view name) { set_property(name, ranks()); }
  // If both are set, the expiration must be the later one.
  void set_times(double starttime, double expiration);
  void set_nslots(std::int64_t nslots);               // Must be positive.
  void set_scheduling(const nlohmann::json& object);  // {} removes it.

  // New sets. They have this set's times and scheduling, and no nslots.

  ResourceSet copy() const;
  ResourceSet union_with(const ResourceSet& other) const;  // A copy with `other` appended.
  // These two work id by id, drop emptied ranks, and keep this set's host names and properties.
  ResourceSet diff(const ResourceSet& other) const;
  ResourceSet intersect(const ResourceSet& other) const;
  ResourceSet copy_ranks(const IdSet& wanted) const;  // Ignores unknown ranks.
  ResourceSet copy_constraint(const Constraint& constraint) const;

  bool operator==(const ResourceSet& other) const;

 private:
  // A new set of `nodes`, with this set's times and scheduling, and its properties cut to fit.
  ResourceSet derive(std::vector<Node> nodes) const;
  void add_properties(const Properties& properties, const IdSet& within);

  std::vector<Node> nodes_;
  Properties properties_;
  // Flux's Python writes "properties": {} once remove_ranks has taken the last one, and so do we.
  bool lost_properties_ = false;
  double starttime_ = 0;
  double expiration_ = 0;
  std::optional<std::int64_t> nslots_;
  std::string scheduling_;  // JSON text, or empty. It is opaque, so it need not stay parsed.
};

}  // namespace rv1
