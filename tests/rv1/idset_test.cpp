#include "core/rv1/idset.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/rv1/refusal.hpp"

namespace rv1 {
namespace {

using testing::HasSubstr;

static_assert(std::forward_iterator<IdSet::Iterator>);

TEST(IdSet, HandlesEveryIdAsOneRange) {
  const IdSet all = IdSet::parse("0-2147483647");
  EXPECT_EQ(all.size(), 1U << 31);
  EXPECT_EQ(all.lowest(3).str(), "0-2");
  EXPECT_EQ(all.lowest(SIZE_MAX), all);
  EXPECT_EQ((all - IdSet::parse("0,5,2147483647")).str(), "1-4,6-2147483646");
  EXPECT_EQ(all | IdSet::parse("2147483647"), all);
  EXPECT_THAT(IdSet::parse("2147483646-2147483647"), testing::ElementsAre(kMaxId - 1, kMaxId));
}

TEST(IdSet, HandlesMoreRangesThanFitOnTheStack) {
  IdSet::Builder builder;
  for (Id id = 1000; id > 0; id -= 2) builder.add(id);
  const IdSet even = builder.build();
  const IdSet odd = IdSet::range(1, 1000) - even;
  EXPECT_EQ(odd.size(), 500U);
  EXPECT_EQ((odd | even).str(), "1-1000");
  EXPECT_TRUE((odd & even).empty());
  EXPECT_EQ((odd & IdSet::parse("501-503,507")).str(), "501,503,507");
  EXPECT_TRUE((IdSet::parse("500") & odd).empty());
  EXPECT_EQ(IdSet::parse(odd.str()), odd);
}

TEST(IdSet, CopiesAreIndependent) {
  const IdSet original = IdSet::range(1, 2);
  IdSet copy = original;
  copy.insert(3);
  EXPECT_EQ(original.str(), "1-2");
  EXPECT_EQ(copy.str(), "1-3");
}

TEST(IdSet, SaysWhatIsMalformed) {
  const std::pair<const char*, const char*> cases[] = {
      {"1,x", "found \"x\" at character 3"},
      {"1,,2", "found \",\" at character 3"},
      {"1\n", "found \"\\x0a\" at character 2"},
      {"[1", "']' at the end"},
      {"[[1]]", "character 2"},
      {"1]", "character 2"},
      {"1-02", "leading zero"},
      {"3-3", "3-3 does not rise"},
      {"1-3,3", "3 is not above"},
      {"2147483648", "above the limit"},
      {"4294967297", "above the limit"},
  };
  for (const auto& row : cases) {
    EXPECT_THAT(refusal([&] { IdSet::parse(row.first); }), HasSubstr(row.second));
  }
  EXPECT_THROW(IdSet::range(2, 1), Error);
  EXPECT_THROW(IdSet().insert(kMaxId + 1), Error);
  EXPECT_LT(refusal([] { IdSet::parse(std::string(100000, '9')); }).size(), 200U);
}

}  // namespace
}  // namespace rv1
