#include "core/rv1/constraint.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/rv1/refusal.hpp"

namespace rv1 {
namespace {

using nlohmann::json;
using testing::HasSubstr;

Constraint constraint_from(std::string_view text) { return Constraint::parse(json::parse(text)); }

std::string nested_nots(std::size_t depth) {
  std::string text;
  for (std::size_t i = 0; i < depth; ++i) text += R"({"not":[)";
  text += "{}";
  for (std::size_t i = 0; i < depth; ++i) text += "]}";
  return text;
}

TEST(Constraint, MatchesANode) {
  const std::pair<const char*, bool> cases[] = {
      {R"({})", true},
      {R"({"and": []})", true},
      {R"({"or": []})", true},
      {R"({"not": []})", false},
      {R"({"properties": []})", true},
      {R"({"hostlist": []})", false},
      {R"({"ranks": []})", false},
      {R"({"properties": ["ssd", "^slow"]})", true},
      {R"({"properties": ["n7"]})", false},
      {R"({"properties": ["a|b"]})", false},
      {R"({"ranks": ["[10]", "2-10", "0-2147483647"]})", true},
      {R"({"hostlist": ["a[0-1048575]", "n[0-1048575]"]})", true},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(constraint_from(text).matches(7, "n7", {"ssd"}), expected) << text;
  }
}

TEST(Constraint, SaysWhereItIsMalformed) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"or": [{}, {"nope": []}]})", "constraint.or[1]: unknown operator \"nope\""},
      {R"({"and": [{"ranks": ["1", "x"]}]})", "constraint.and[0].ranks[1]: invalid idset"},
      {R"({"properties": [1]})", "constraint.properties[0]: must be a string"},
      {R"({"ranks": "1"})", "takes an array"},
      {R"({"not": [{}, {}]})", "takes one constraint"},
      {R"({"and": [], "or": []})", "several operators"},
      {R"(null)", "must be an object"},
  };
  for (const auto& row : cases) {
    EXPECT_THAT(refusal([&] { constraint_from(row.first); }), HasSubstr(row.second));
  }
}

TEST(Constraint, EnforcesItsLimits) {
  EXPECT_TRUE(constraint_from(nested_nots(Constraint::kMaxDepth)).matches(0, "a", {}));
  for (const std::size_t depth : {Constraint::kMaxDepth + 1, std::size_t{20000}}) {
    EXPECT_THAT(refusal([&] { constraint_from(nested_nots(depth)); }), HasSubstr("nested"));
  }
  const json wide = {{"properties", json(Constraint::kMaxOperands + 1, "a")}};
  EXPECT_THAT(refusal([&] { Constraint::parse(wide); }), HasSubstr("operands"));
  const json wordy = {{"hostlist", {std::string(Constraint::kMaxTextBytes + 1, 'a')}}};
  EXPECT_THAT(refusal([&] { Constraint::parse(wordy); }), HasSubstr("bytes"));
}

}  // namespace
}  // namespace rv1
