// Writes a ResourceSet in canonical form.
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "json_text.hpp"
#include "resource_set.hpp"

namespace rv1 {
namespace {

struct SameIds {
  bool operator()(const Node* a, const Node* b) const {
    return a->cores == b->cores && a->gpus == b->gpus;
  }
};

struct HashOfIds {
  std::size_t operator()(const Node* node) const {
    constexpr std::size_t kMultiplier = 1000003;
    std::size_t hash = node->cores.ranges().size();
    for (const IdSet* ids : {&node->cores, &node->gpus}) {
      for (const auto [first, last] : ids->ranges()) {
        hash = (hash * kMultiplier + first) * kMultiplier + last;
      }
    }
    return hash;
  }
};

// The ranks that have the same cores and GPUs as `first`.
struct Group {
  const Node* first;
  IdSet::Builder ranks;
};

// Ordered by lowest rank.
std::vector<Group> group_by_ids(const std::vector<Node>& nodes) {
  std::vector<Group> groups;
  std::unordered_map<const Node*, std::size_t, HashOfIds, SameIds> index;
  for (const Node& node : nodes) {
    const auto [found, is_new] = index.try_emplace(&node, groups.size());
    if (is_new) groups.push_back({&node, {}});
    groups[found->second].ranks.add(node.rank);
  }
  return groups;
}

std::string bracketed(const IdSet& ids) {
  return ids.size() > 1 ? "[" + ids.str() + "]" : ids.str();
}

}  // namespace

nlohmann::json ResourceSet::to_json() const {
  nlohmann::json json;
  json["version"] = 1;
  if (!scheduling_.empty()) json["scheduling"] = scheduling();

  nlohmann::json& execution = json["execution"];
  nlohmann::json& r_lite = execution["R_lite"] = nlohmann::json::array();
  for (Group& group : group_by_ids(nodes_)) {
    nlohmann::json& entry = r_lite.emplace_back();
    entry["rank"] = group.ranks.build().str();
    nlohmann::json& children = entry["children"];
    children["core"] = group.first->cores.str();
    if (!group.first->gpus.empty()) children["gpu"] = group.first->gpus.str();
  }
  execution["nodelist"].push_back(nodelist());
  execution["starttime"] = starttime_;
  execution["expiration"] = expiration_;
  if (nslots_) execution["nslots"] = *nslots_;
  if (lost_properties_) execution["properties"] = nlohmann::json::object();
  for (const auto& [name, holders] : properties_) execution["properties"][name] = holders.str();
  return json;
}

std::string ResourceSet::str() const { return to_json().dump(); }

std::string ResourceSet::dumps() const {
  std::string text;
  for (Group& group : group_by_ids(nodes_)) {
    if (!text.empty()) text += ' ';
    text += "rank" + bracketed(group.ranks.build()) + "/core" + bracketed(group.first->cores);
    if (!group.first->gpus.empty()) text += ",gpu" + bracketed(group.first->gpus);
  }
  return text;
}

nlohmann::json ResourceSet::scheduling() const {
  return scheduling_.empty() ? nlohmann::json() : parse_json(scheduling_);
}

}  // namespace rv1
