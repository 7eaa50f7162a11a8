// Reads a ResourceSet from JSON.
#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "hostlist.hpp"
#include "json_text.hpp"
#include "resource_set.hpp"

namespace rv1 {
namespace {

// A JSON value and the way to it, which is only spelt out for an error.
// A field refers to its parent, so it must not outlive it.
class Field {
 public:
  explicit Field(const nlohmann::json& root) : json_(root) {}

  const nlohmann::json& object() const { return expect(json_.is_object(), "an object"); }
  const nlohmann::json& array() const { return expect(json_.is_array(), "an array"); }
  double number() const { return expect(json_.is_number(), "a number").get<double>(); }

  std::int64_t integer() const {
    constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
    if (json_.is_number_unsigned() && json_.get<std::uint64_t>() > kLargest) fail("is too large");
    return expect(json_.is_number_integer(), "an integer").get<std::int64_t>();
  }

  template <typename Parsed>
  Parsed parsed() const {
    const auto& text = expect(json_.is_string(), "a string").get_ref<const std::string&>();
    return blame([&] { return Parsed::parse(text); });
  }

  std::optional<Field> optional(std::string_view key) const& {
    const auto found = object().find(key);
    if (found == json_.end()) return std::nullopt;
    return Field(*found, this, &found.key(), 0);
  }

  Field required(std::string_view key) const& {
    const auto field = optional(key);
    if (!field) fail(quote(key) + " is missing");
    return *field;
  }

  Field element(std::size_t index) const& { return {array()[index], this, nullptr, index}; }

  // Runs `action`, and names this field in any Error that it throws.
  template <typename Action>
  std::invoke_result_t<Action> blame(Action action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail(error.what());
    }
  }

  [[noreturn]] void fail(const std::string& problem) const { throw Error(path() + ": " + problem); }

 private:
  Field(const nlohmann::json& json, const Field* parent, const std::string* key, std::size_t index)
      : json_(json), parent_(parent), key_(key), index_(index) {}

  const nlohmann::json& expect(bool satisfied, const char* kind) const {
    if (!satisfied) fail(std::string("expected ") + kind + " but found " + json_.type_name());
    return json_;
  }

  std::string path() const {
    if (!parent_) return "R";
    if (!key_) return parent_->path() + "[" + std::to_string(index_) + "]";
    const std::string quoted = quote(*key_);
    const bool plain = quoted == '"' + *key_ + '"';
    return parent_->path() + (plain ? "." + *key_ : "[" + quoted + "]");
  }

  const nlohmann::json& json_;
  const Field* parent_ = nullptr;
  const std::string* key_ = nullptr;  // Null for an element of an array.
  std::size_t index_ = 0;
};

// Flux's C library leaves out "core" for a rank with only GPUs, so either key may be absent.
Node read_children(const Field& children) {
  Node node;
  if (const auto core = children.optional("core")) node.cores = core->parsed<IdSet>();
  if (const auto gpu = children.optional("gpu")) {
    node.gpus = gpu->parsed<IdSet>();
    if (node.gpus.empty()) gpu->fail("is empty; leave it out if there are no GPUs");
  }
  if (node.empty()) children.fail("has no core and no GPU");
  return node;
}

// The nodes by ascending rank, still without host names.
std::vector<Node> read_r_lite(const Field& r_lite) {
  struct Entry {
    IdSet ranks;
    Node ids;
  };
  std::vector<Entry> entries;
  std::size_t rank_count = 0;
  std::size_t range_count = 0;
  for (std::size_t i = 0; i < r_lite.array().size(); ++i) {
    const Field entry = r_lite.element(i);
    entries.push_back(
        {entry.required("rank").parsed<IdSet>(), read_children(entry.required("children"))});
    const auto& [ranks, ids] = entries.back();
    rank_count += ranks.size();
    if (rank_count > ResourceSet::kMaxRanks) {
      r_lite.fail("has more than " + std::to_string(ResourceSet::kMaxRanks) + " ranks");
    }
    range_count += ranks.size() * (ids.cores.ranges().size() + ids.gpus.ranges().size());
    if (range_count > ResourceSet::kMaxIdRanges) {
      r_lite.fail("has more than " + std::to_string(ResourceSet::kMaxIdRanges) + " ranges of ids");
    }
  }

  std::vector<Node> nodes;
  nodes.reserve(rank_count);
  for (const auto& [ranks, ids] : entries) {
    for (const Id rank : ranks) nodes.push_back({rank, {}, ids.cores, ids.gpus});
  }
  if (!std::ranges::is_sorted(nodes, {}, &Node::rank)) std::ranges::sort(nodes, {}, &Node::rank);
  if (const auto twice = std::ranges::adjacent_find(nodes, {}, &Node::rank); twice != nodes.end()) {
    r_lite.fail("rank " + std::to_string(twice->rank) + " is in two entries");
  }
  return nodes;
}

void read_hosts(const Field& nodelist, std::vector<Node>& nodes) {
  Hostlist hosts;
  for (std::size_t i = 0; i < nodelist.array().size(); ++i) {
    hosts.append(nodelist.element(i).parsed<Hostlist>());
  }
  if (hosts.size() != nodes.size()) {
    nodelist.fail("has " + std::to_string(hosts.size()) + " names for " +
                  std::to_string(nodes.size()) + " ranks");
  }
  std::vector<std::string> names = nodelist.blame([&] { return hosts.expand(); });
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].host = std::move(names[i]);
}

// Like Flux's Python, this keeps a property of a rank that is not in the set.
ResourceSet::Properties read_properties(const Field& field, const IdSet& ranks) {
  std::size_t range_count = 0;
  ResourceSet::Properties properties;
  for (const auto& item : field.object().items()) {
    field.blame([&] { check_property_name(item.key()); });
    auto holders = field.required(item.key()).parsed<IdSet>();
    // New sets cut each property to their ranks, which can turn one range into very many.
    range_count += (holders & ranks).ranges().size();
    if (range_count > ResourceSet::kMaxIdRanges) {
      field.fail("has more than " + std::to_string(ResourceSet::kMaxIdRanges) + " ranges of ranks");
    }
    if (!holders.empty()) properties.emplace(item.key(), std::move(holders));
  }
  return properties;
}

double read_time(const Field& execution, std::string_view key) {
  const auto time = execution.optional(key);
  return time ? time->number() : 0;
}

}  // namespace

ResourceSet ResourceSet::from_json(const nlohmann::json& json) {
  const Field root(json);
  if (const Field version = root.required("version"); version.integer() != 1) {
    version.fail("must be 1");
  }
  const Field execution = root.required("execution");

  ResourceSet set;
  set.nodes_ = read_r_lite(execution.required("R_lite"));
  read_hosts(execution.required("nodelist"), set.nodes_);
  if (const auto field = execution.optional("properties")) {
    set.properties_ = read_properties(*field, set.ranks());
  }
  const double start = read_time(execution, "starttime");
  const double end = read_time(execution, "expiration");
  execution.blame([&] { set.set_times(start, end); });
  if (const auto field = execution.optional("nslots")) {
    const std::int64_t slots = field->integer();
    execution.blame([&] { set.set_nslots(slots); });
  }
  if (const auto field = root.optional("scheduling")) {
    const nlohmann::json& object = field->object();
    field->blame([&] { set.set_scheduling(object); });
  }
  return set;
}

ResourceSet ResourceSet::parse(std::string_view json_text) {
  return from_json(parse_json(json_text));
}

void ResourceSet::set_scheduling(const nlohmann::json& object) {
  if (!object.is_object()) throw Error("scheduling must be an object");
  check_json_depth(object, 1);
  try {
    scheduling_ = object.empty() ? "" : object.dump();
  } catch (const nlohmann::json::type_error&) {
    throw Error("scheduling holds text that is not UTF-8");
  }
}

}  // namespace rv1
