#include "core/rv1/hostlist.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/rv1/refusal.hpp"

namespace rv1 {
namespace {

using testing::HasSubstr;

TEST(Hostlist, ComparesNamesAsText) {
  const Hostlist hosts = Hostlist::parse("n[08-100]-ib,a[1]a,login");
  for (const char* name : {"n08-ib", "n100-ib", "a1a", "login"}) {
    EXPECT_TRUE(hosts.contains(name)) << name;
  }
  for (const char* name : {"n8-ib", "n008-ib", "n101-ib", "n08", "n-ib", "a", "login1", ""}) {
    EXPECT_FALSE(hosts.contains(name)) << name;
  }
}

TEST(Hostlist, SearchesButDoesNotExpandAHugeList) {
  const Hostlist hosts = Hostlist::parse("a[0-1048575],b[0-1048575]");
  EXPECT_EQ(hosts.size(), 2U << 20);
  EXPECT_TRUE(hosts.contains("b1048575"));
  EXPECT_THAT(refusal([&] { hosts.expand(); }), HasSubstr("2097152 names"));
  EXPECT_THAT(refusal([] { Hostlist::parse(std::string(1000, 'a') + "[0-99999]").expand(); }),
              HasSubstr("bytes"));
}

TEST(Hostlist, SaysWhatIsMalformed) {
  const std::pair<const char*, const char*> cases[] = {
      {"a[0-1048576]", "more than 1048576 names"},
      {"a[0-9999999999999999999]", "more than 1048576 names"},
      {"a[18446744073709551616]", "more than 19 digits"},
      {"a[2-1]", "2-1 falls"},
      {"a[1-]", "character 5"},
      {"a[1]b[2]", "character 6"},
      {"a b", "character 2"},
      {"a]", "character 2"},
  };
  for (const auto& row : cases) {
    EXPECT_THAT(refusal([&] { Hostlist::parse(row.first); }), HasSubstr(row.second));
  }
}

TEST(Hostlist, EncodesMixedWidthsAndNumbersTooLongToFold) {
  using Names = std::vector<std::string_view>;
  EXPECT_EQ(Hostlist::encode(Names{"a08", "a9", "a10", "a011"}), "a[08,9-10,011]");
  EXPECT_EQ(Hostlist::encode(Names{"a18446744073709551615", "a0"}), "a18446744073709551615,a0");
}

TEST(Hostlist, RefusesToEncodeANameThatWouldReadBackDifferently) {
  for (const std::string_view name : {"", "a,b", "a[1]", "a b"}) {
    EXPECT_THROW(Hostlist::encode({&name, 1}), Error) << name;
  }
}

}  // namespace
}  // namespace rv1
