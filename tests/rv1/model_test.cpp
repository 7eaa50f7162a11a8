// Random inputs, checked against models that keep every id and name in a standard container.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/rv1/resource_set.hpp"

namespace rv1::model {
namespace {

using nlohmann::json;
using Ids = std::set<Id>;

struct Rank {
  std::string host;
  Ids cores;
  Ids gpus;
  PropertyNames properties;
  bool operator==(const Rank&) const = default;
};
using Ranks = std::map<Id, Rank>;

// Seeded, unless RC_PARAMS says otherwise.
bool holds(const std::function<void()>& property) {
  setenv("RC_PARAMS", "seed=20 max_success=200", /*overwrite=*/0);
  return rc::check(property);
}

// Everything is drawn through this one generator, because each further type is slow to compile.
Id below(Id limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<Id>(0, limit)); }

Ids any_ids(Id count, Id base = 0) {
  Ids ids;
  const Id bits = below(1U << count);
  for (Id i = 0; i < count; ++i) {
    if (bits >> i & 1) ids.insert(base + i);
  }
  return ids;
}

std::string any_host() {
  const char* stems[] = {"n", "n", "n", "n0", "", "r1n"};
  std::string host = stems[below(6)];
  host += std::to_string(7 + below(5));
  return below(6) == 0 ? host + "-ib" : host;
}

std::string any_property() { return {static_cast<char>('a' + below(3))}; }

Ranks any_ranks() {
  Ranks ranks;
  for (const Id id : any_ids(6)) {
    Rank rank{any_host(), any_ids(3), any_ids(2)};
    for (Id n = below(3); n > 0; --n) rank.properties.insert(any_property());
    if (!rank.cores.empty() || !rank.gpus.empty()) ranks[id] = rank;
  }
  return ranks;
}

IdSet real(const Ids& ids) {
  IdSet set;
  for (const Id id : ids) set.insert(id);
  return set;
}

ResourceSet real(const Ranks& ranks) {
  ResourceSet set;
  for (const auto& [id, rank] : ranks) {
    set.add_node({id, rank.host, real(rank.cores), real(rank.gpus)}, rank.properties);
  }
  return set;
}

Ids united(Ids a, const Ids& b) {
  a.insert(b.begin(), b.end());
  return a;
}

Ids minus(Ids a, const Ids& b) {
  for (const Id id : b) a.erase(id);
  return a;
}

Ids common(Ids a, const Ids& b) { return minus(a, minus(a, b)); }

Ranks merged(Ranks a, const Ranks& b, bool merge_properties) {
  for (const auto& [id, rank] : b) {
    Rank& ours = a.try_emplace(id, rank).first->second;
    ours.cores = united(ours.cores, rank.cores);
    ours.gpus = united(ours.gpus, rank.gpus);
    if (merge_properties) ours.properties.insert(rank.properties.begin(), rank.properties.end());
  }
  return a;
}

Ranks reduced(const Ranks& a, Ranks b, Ids (*combine)(Ids, const Ids&)) {
  Ranks result;
  for (auto [id, rank] : a) {
    rank.cores = combine(rank.cores, b[id].cores);
    rank.gpus = combine(rank.gpus, b[id].gpus);
    if (!rank.cores.empty() || !rank.gpus.empty()) result[id] = rank;
  }
  return result;
}

// Leaves have one operand, which is enough: "and" and "or" stand for the rest.
json any_constraint(int depth) {
  switch (below(depth == 0 ? 3 : 6)) {
    case 0: return {{"properties", {(below(2) ? "^" : "") + any_property()}}};
    case 1: return {{"hostlist", {any_host()}}};
    case 2: return {{"ranks", {std::to_string(below(6))}}};
    case 3: return {{"not", json::array({any_constraint(depth - 1)})}};
    default:
      json operands = json::array();
      for (Id n = below(4); n > 0; --n) operands.push_back(any_constraint(depth - 1));
      return {{below(2) ? "and" : "or", operands}};
  }
}

bool satisfies(const json& constraint, Id id, const Rank& rank) {
  const std::string op = constraint.begin().key();
  const json& operands = constraint.begin().value();
  if (op == "hostlist") return operands[0] == rank.host;
  if (op == "ranks") return operands[0] == std::to_string(id);
  if (op == "properties") {
    const std::string name = operands[0];
    return name[0] == '^' ? !rank.properties.contains(name.substr(1))
                          : rank.properties.contains(name);
  }
  std::size_t met = 0;
  for (const json& operand : operands) met += satisfies(operand, id, rank);
  if (op == "not") return met == 0;
  return met == operands.size() || (op == "or" && met > 0);
}

TEST(Model, IdSetIsASetOfIds) {
  EXPECT_TRUE(holds([] {
    const Id base = below(2) ? 0 : kMaxId - 15;
    const Ids a = any_ids(16, base);
    const Ids b = any_ids(16, base);
    const IdSet set = real(a);
    RC_ASSERT(std::ranges::equal(set, a));
    RC_ASSERT(set.size() == a.size());
    RC_ASSERT(IdSet::parse(set.str()).str() == set.str());
    RC_ASSERT((set | real(b)).str() == real(united(a, b)).str());
    RC_ASSERT((set & real(b)).str() == real(common(a, b)).str());
    RC_ASSERT((set - real(b)).str() == real(minus(a, b)).str());
    for (const Id id : b) RC_ASSERT(set.contains(id) == a.contains(id));

    const std::size_t n = below(18);
    const Ids lowest(a.begin(), std::next(a.begin(), std::min(n, a.size())));
    RC_ASSERT(set.lowest(n).str() == real(lowest).str());
  }));
}

TEST(Model, HostlistIsAListOfNames) {
  EXPECT_TRUE(holds([] {
    std::vector<std::string> names(below(12));
    std::ranges::generate(names, any_host);
    const std::vector<std::string_view> views(names.begin(), names.end());
    const Hostlist hosts = Hostlist::parse(Hostlist::encode(views));
    RC_ASSERT(hosts.expand() == names);
    const std::string probe = any_host();
    RC_ASSERT(hosts.contains(probe) == (std::ranges::count(names, probe) > 0));
  }));
}

TEST(Model, SetOperationsWorkRankByRankAndIdById) {
  EXPECT_TRUE(holds([] {
    const Ranks a = any_ranks();
    const Ranks b = any_ranks();
    const ResourceSet left = real(a);
    const ResourceSet right = real(b);
    RC_ASSERT(ResourceSet::parse(left.str()).nodes() == left.nodes());
    RC_ASSERT(ResourceSet::parse(left.str()).str() == left.str());
    RC_ASSERT(left.union_with(right).str() == real(merged(a, b, true)).str());
    RC_ASSERT(left.diff(right).str() == real(reduced(a, b, minus)).str());
    RC_ASSERT(left.intersect(right).str() == real(reduced(a, b, common)).str());

    ResourceSet appended = left;
    appended.append(right);
    RC_ASSERT(appended.str() == real(merged(a, b, true)).str());
    ResourceSet added = left;
    added.add(right);
    RC_ASSERT(added.str() == real(merged(a, b, false)).str());
  }));
}

TEST(Model, ConstraintsSplitASetIntoWholeRanks) {
  EXPECT_TRUE(holds([] {
    const Ranks ranks = any_ranks();
    const json written = any_constraint(3);
    RC_LOG(written.dump());
    const Constraint constraint = Constraint::parse(written);
    ResourceSet set = real(ranks);
    Ranks matching;
    Ranks others;
    for (const auto& [id, rank] : ranks) {
      const bool expected = satisfies(written, id, rank);
      RC_ASSERT(constraint.matches(id, rank.host, set.properties_of(id)) == expected);
      (expected ? matching : others)[id] = rank;
    }
    RC_ASSERT(set.copy_constraint(constraint).str() == real(matching).str());
    set.remove_ranks(constraint.matching_ranks(set));
    RC_ASSERT(set.copy().str() == real(others).str());
  }));
}

}  // namespace
}  // namespace rv1::model
