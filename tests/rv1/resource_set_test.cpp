// What the vectors leave out: limits, messages, and cases where Flux's implementations disagree.
#include "core/rv1/resource_set.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "core/rv1/json_text.hpp"
#include "tests/rv1/refusal.hpp"

namespace rv1 {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// Two nodes, with `changes` merged into "execution".
json example_r(std::string_view changes = "{}") {
  json r = json::parse(R"({"version": 1, "execution": {
      "R_lite": [{"rank": "0-1", "children": {"core": "0-3", "gpu": "0"}}],
      "nodelist": ["n[0-1]"]}})");
  r["execution"].merge_patch(json::parse(changes));
  return r;
}

ResourceSet example_set(std::string_view changes = "{}") {
  return ResourceSet::from_json(example_r(changes));
}

TEST(ResourceSet, IsBuiltNodeByNode) {
  ResourceSet set;
  set.add_node({.rank = 5, .host = "b", .gpus = IdSet::parse("1")}, {"a100"});
  set.add_node({.rank = 2, .host = "a", .cores = IdSet::parse("0")});
  set.add_node({.rank = 5, .host = "other", .gpus = IdSet::parse("2")});
  set.add_node({.rank = 9, .host = "idle"}, {"a100"});
  EXPECT_EQ(set.dumps(), "rank2/core0 rank5/core,gpu[1-2]");
  EXPECT_EQ(set.find(5)->host, "b");
  EXPECT_EQ(set.find(9), nullptr);
  EXPECT_EQ(set.properties().at("a100").str(), "5");
  EXPECT_EQ(set.to_json()["execution"]["R_lite"][1]["children"]["core"], "");
}

TEST(ResourceSet, StaysAsItWasAfterARefusal) {
  ResourceSet set = example_set();
  const IdSet ids = IdSet::parse("1,7");
  EXPECT_THROW(set.add_node({.rank = 7, .host = "a,b", .cores = ids}), Error);
  EXPECT_THROW(set.add_node({.rank = 7, .host = "a", .cores = ids}, {"fine", "not|fine"}), Error);
  EXPECT_THAT(refusal([&] { set.set_property("x", ids); }), HasSubstr("rank 7"));
  for (const char* name : {"", "a!", "\xff", "\xc0\x80", "\xed\xa0\x80", "\xe2\x82"}) {
    EXPECT_THROW(set.set_property(name), Error);
  }
  EXPECT_EQ(set, example_set());
}

TEST(ResourceSet, NewSetsKeepTimesAndSchedulingButNotSlots) {
  ResourceSet left = example_set(R"({"starttime": 1.5, "expiration": 9, "nslots": 2})");
  left.set_scheduling({{"writer", "left"}});
  ResourceSet right = example_set(R"({"starttime": 3, "nslots": 7})");
  right.set_scheduling({{"writer", "right"}});
  for (const ResourceSet& set : {left.copy(), left.union_with(right), left.diff(right),
                                 left.intersect(right), left.copy_constraint({})}) {
    EXPECT_EQ(set.starttime(), 1.5);
    EXPECT_EQ(set.expiration(), 9);
    EXPECT_EQ(set.nslots(), std::nullopt);
    EXPECT_EQ(set.scheduling()["writer"], "left");
  }
  EXPECT_TRUE(example_set().union_with(right).scheduling().is_null());
}

TEST(ResourceSet, FollowsFluxsPythonWhereTheRfcIsSilent) {
  EXPECT_EQ(example_set(R"({"starttime": -1})").starttime(), -1);
  EXPECT_EQ(example_set(R"({"properties": {"x": "9"}})").properties().at("x").str(), "9");
  EXPECT_EQ(
      example_set(R"({"R_lite": [{"rank": "0-1", "children": {"gpu": "0", "ssd": "0"}}]})").dumps(),
      "rank[0-1]/core,gpu0");

  ResourceSet set = example_set(R"({"properties": {"x": "1"}})");
  set.set_scheduling(json::object());
  set.remove_ranks(set.properties().at("x"));
  EXPECT_EQ(set.to_json()["execution"]["properties"], json::object());
  EXPECT_FALSE(set.to_json().contains("scheduling"));
}

TEST(ResourceSet, NamesTheFieldThatIsMalformed) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"R_lite": null})", "R.execution: \"R_lite\" is missing"},
      {R"({"R_lite": [{"rank": 0, "children": {"core": "0"}}]})",
       "R.execution.R_lite[0].rank: expected a string"},
      {R"({"R_lite": [{"rank": "0-1", "children": {"core": ""}}]})", "no core and no GPU"},
      {R"({"R_lite": [{"rank": "0-1", "children": {"core": "0", "gpu": ""}}]})", "gpu: is empty"},
      {R"({"R_lite": [{"rank": "0-1", "children": {"core": "0"}},
                      {"rank": "1", "children": {"core": "1"}}]})",
       "rank 1 is in two entries"},
      {R"({"nodelist": null})", "\"nodelist\" is missing"},
      {R"({"nodelist": ["n[0-1048575]"]})", "1048576 names for 2 ranks"},
      {R"({"properties": {"a&b": "0"}})", "must not contain \"&\""},
      {R"({"properties": {"x": "1-0"}})", "R.execution.properties.x: invalid idset"},
      {R"({"starttime": "1"})", "starttime: expected a number"},
      {R"({"starttime": 5, "expiration": 5})", "later than starttime"},
      {R"({"nslots": 0})", "nslots must be positive"},
      {R"({"nslots": 18446744073709551615})", "nslots: is too large"},
  };
  for (const auto& row : cases) {
    EXPECT_THAT(refusal([&] { example_set(row.first); }), HasSubstr(row.second));
  }
  EXPECT_THAT(refusal([] { ResourceSet::parse("{oops"); }), HasSubstr("character 2"));
  EXPECT_THAT(refusal([] { ResourceSet::parse(""); }), HasSubstr("ends too early"));
  EXPECT_THAT(refusal([] { ResourceSet::parse("1e999"); }), HasSubstr("too large"));
}

TEST(ResourceSet, HandlesEveryIdAsCoresOrAsASelection) {
  const IdSet all = IdSet::range(0, kMaxId);
  ResourceSet set =
      example_set(R"({"R_lite": [{"rank": "0-1", "children": {"core": "0-2147483647"}}]})");
  EXPECT_EQ(set.count("core"), std::uint64_t{1} << 32);
  EXPECT_EQ(set.diff(example_set()).dumps(), "rank[0-1]/core[4-2147483647]");
  EXPECT_EQ(set.copy_ranks(all), set);
  EXPECT_THROW(set.set_property("x", all), Error);
  set.remove_ranks(all);
  EXPECT_TRUE(set.empty());
}

TEST(ResourceSet, RefusesSmallInputThatDescribesTooMuch) {
  json r = example_r();
  json& entry = r["execution"]["R_lite"][0];
  entry["rank"] = "0-2147483647";
  EXPECT_THAT(refusal([&] { ResourceSet::from_json(r); }), HasSubstr("more than 262144 ranks"));

  IdSet::Builder scattered;
  for (Id id = 0; id < 200; id += 2) scattered.add(id);
  entry["rank"] = "0-200000";
  entry["children"]["core"] = scattered.build().str();
  EXPECT_THAT(refusal([&] { ResourceSet::from_json(r); }), HasSubstr("ranges of ids"));
}

TEST(ResourceSet, RefusesPropertiesThatWouldSplinter) {
  IdSet::Builder scattered;
  for (Id id = 0; id < 20000; id += 2) scattered.add(id);
  json r = example_r(R"({"nodelist": ["n[1-10000]"]})");
  r["execution"]["R_lite"][0]["rank"] = scattered.build().str();
  for (int i = 0; i < 1000; ++i) r["execution"]["properties"][std::to_string(i)] = "0-20000";
  EXPECT_THAT(refusal([&] { ResourceSet::from_json(r); }), HasSubstr("ranges of ranks"));
}

TEST(ResourceSet, RefusesDeepJson) {
  const std::string deep = std::string(50000, '[') + std::string(50000, ']');
  EXPECT_THAT(refusal([&] { ResourceSet::parse(deep); }), HasSubstr("nested"));
  json r = example_r();
  r["scheduling"]["data"] = json::parse(deep);
  EXPECT_THAT(refusal([&] { ResourceSet::from_json(r); }), HasSubstr("R.scheduling: JSON is nest"));
  EXPECT_TRUE(parse_json(R"("\")" + deep + '"').is_string());
}

}  // namespace
}  // namespace rv1
