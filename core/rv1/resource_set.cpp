// Queries and set operations. Reading and writing are in decode.cpp and encode.cpp.
#include "resource_set.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "hostlist.hpp"

namespace rv1 {
namespace {

// Looks up ascending ranks in constant time each, on average.
class NodeCursor {
 public:
  explicit NodeCursor(std::span<const Node> nodes) : rest_(nodes) {}

  const Node* seek(Id rank) {
    while (!rest_.empty() && rest_.front().rank < rank) rest_ = rest_.subspan(1);
    return !rest_.empty() && rest_.front().rank == rank ? &rest_.front() : nullptr;
  }

 private:
  std::span<const Node> rest_;
};

std::vector<Node> merged_nodes(std::span<const Node> left, std::span<const Node> right) {
  std::vector<Node> nodes;
  nodes.reserve(std::max(left.size(), right.size()));
  auto next = right.begin();
  for (const Node& node : left) {
    while (next != right.end() && next->rank < node.rank) nodes.push_back(*next++);
    if (next != right.end() && next->rank == node.rank) {
      nodes.push_back({node.rank, node.host, node.cores | next->cores, node.gpus | next->gpus});
      ++next;
    } else {
      nodes.push_back(node);
    }
  }
  nodes.insert(nodes.end(), next, right.end());
  return nodes;
}

// Each node of `left` with `combine` applied to its ids and those of its rank in `right`.
std::vector<Node> reduced_nodes(std::span<const Node> left, std::span<const Node> right,
                                auto combine) {
  const Node absent;
  NodeCursor cursor(right);
  std::vector<Node> nodes;
  nodes.reserve(left.size());
  for (const Node& node : left) {
    const Node* found = cursor.seek(node.rank);
    const Node& other = found ? *found : absent;
    IdSet cores = combine(node.cores, other.cores);
    IdSet gpus = combine(node.gpus, other.gpus);
    if (cores.empty() && gpus.empty()) continue;
    nodes.push_back({node.rank, node.host, std::move(cores), std::move(gpus)});
  }
  return nodes;
}

}  // namespace

const Node* ResourceSet::find(Id rank) const {
  const auto found = std::ranges::lower_bound(nodes_, rank, {}, &Node::rank);
  return found != nodes_.end() && found->rank == rank ? &*found : nullptr;
}

std::uint64_t ResourceSet::count(std::string_view resource) const {
  if (resource != "core" && resource != "gpu") return 0;
  const auto ids = resource == "core" ? &Node::cores : &Node::gpus;
  std::uint64_t total = 0;
  for (const Node& node : nodes_) total += (node.*ids).size();
  return total;
}

IdSet ResourceSet::ranks() const {
  IdSet::Builder builder;
  for (const Node& node : nodes_) builder.add(node.rank);
  return builder.build();
}

std::string ResourceSet::nodelist() const {
  std::vector<std::string_view> hosts;
  hosts.reserve(nodes_.size());
  for (const Node& node : nodes_) hosts.push_back(node.host);
  return Hostlist::encode(hosts);
}

PropertyNames ResourceSet::properties_of(Id rank) const {
  PropertyNames names;
  for (const auto& [name, holders] : properties_) {
    if (holders.contains(rank)) names.insert(names.end(), name);
  }
  return names;
}

void ResourceSet::add_node(Node node, const PropertyNames& properties) {
  const IdSet rank = IdSet::range(node.rank, node.rank);
  check_host_name(node.host);
  std::ranges::for_each(properties, check_property_name);

  const auto place = std::ranges::lower_bound(nodes_, node.rank, {}, &Node::rank);
  if (place != nodes_.end() && place->rank == node.rank) {
    place->cores |= node.cores;
    place->gpus |= node.gpus;
  } else if (node.empty()) {
    return;
  } else {
    nodes_.insert(place, std::move(node));
  }
  for (const std::string& name : properties) properties_[name] |= rank;
}

void ResourceSet::append(const ResourceSet& other) {
  add_properties(other.properties_, other.ranks());
  nodes_ = merged_nodes(nodes_, other.nodes_);
}

void ResourceSet::add(const ResourceSet& other) {
  add_properties(other.properties_, other.ranks() - ranks());
  nodes_ = merged_nodes(nodes_, other.nodes_);
}

// By value, as the caller may pass the ranks of one of our own properties.
void ResourceSet::remove_ranks(IdSet removed) {
  const bool had_properties = !properties_.empty();
  for (auto& [name, holders] : properties_) holders -= removed;
  std::erase_if(nodes_, [&](const Node& node) { return removed.contains(node.rank); });
  std::erase_if(properties_, [](const auto& property) { return property.second.empty(); });
  if (had_properties && properties_.empty()) lost_properties_ = true;
}

void ResourceSet::set_property(std::string_view name, const IdSet& holders) {
  check_property_name(name);
  if (const IdSet unknown = holders - ranks(); !unknown.empty()) {
    throw Error("cannot set property " + quote(name) + ": rank " +
                std::to_string(*unknown.begin()) + " is not in the set");
  }
  if (!holders.empty()) properties_[std::string(name)] |= holders;
}

void ResourceSet::set_times(double starttime, double expiration) {
  if (!std::isfinite(starttime) || !std::isfinite(expiration)) {
    throw Error("starttime and expiration must be finite");
  }
  if (starttime != 0 && expiration != 0 && expiration <= starttime) {
    throw Error("expiration must be later than starttime");
  }
  starttime_ = starttime;
  expiration_ = expiration;
}

void ResourceSet::set_nslots(std::int64_t nslots) {
  if (nslots <= 0) throw Error("nslots must be positive");
  nslots_ = nslots;
}

ResourceSet ResourceSet::copy() const { return derive(nodes_); }

ResourceSet ResourceSet::union_with(const ResourceSet& other) const {
  ResourceSet result = derive(merged_nodes(nodes_, other.nodes_));
  result.add_properties(other.properties_, other.ranks());
  return result;
}

ResourceSet ResourceSet::diff(const ResourceSet& other) const {
  return derive(reduced_nodes(nodes_, other.nodes_, std::minus<>()));
}

ResourceSet ResourceSet::intersect(const ResourceSet& other) const {
  return derive(reduced_nodes(nodes_, other.nodes_, std::bit_and<>()));
}

ResourceSet ResourceSet::copy_ranks(const IdSet& wanted) const {
  const IdSet present = wanted & ranks();
  NodeCursor cursor(nodes_);
  std::vector<Node> nodes;
  nodes.reserve(present.size());
  for (const Id rank : present) nodes.push_back(*cursor.seek(rank));
  return derive(std::move(nodes));
}

ResourceSet ResourceSet::copy_constraint(const Constraint& constraint) const {
  return copy_ranks(constraint.matching_ranks(*this));
}

bool ResourceSet::operator==(const ResourceSet& other) const {
  return nodes_ == other.nodes_ && properties_ == other.properties_ &&
         starttime_ == other.starttime_ && expiration_ == other.expiration_ &&
         nslots_ == other.nslots_ && scheduling_ == other.scheduling_;
}

ResourceSet ResourceSet::derive(std::vector<Node> nodes) const {
  ResourceSet result;
  result.nodes_ = std::move(nodes);
  result.add_properties(properties_, result.ranks());
  result.starttime_ = starttime_;
  result.expiration_ = expiration_;
  result.scheduling_ = scheduling_;
  return result;
}

void ResourceSet::add_properties(const Properties& properties, const IdSet& within) {
  for (const auto& [name, holders] : properties) {
    if (const IdSet kept = holders & within; !kept.empty()) properties_[name] |= kept;
  }
}

}  // namespace rv1
