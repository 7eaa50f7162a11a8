#include <gmock/gmock.h>

#include <set>

#include "kube/backoff.hpp"
#include "kube/rfc3339.hpp"
#include "tests/kube/support/paused_loop.hpp"

namespace kube::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

TEST(Backoff, DoublesUpToItsLimitAndStartsAgain) {
  PausedLoop loop;
  Backoff backoff(100ms, 500ms);
  for (const int ceiling : {100, 200, 400, 500, 500}) {
    const auto wait = backoff.next(loop).count();
    EXPECT_GE(wait, ceiling / 2);
    EXPECT_LE(wait, ceiling);
  }
  backoff.reset();
  EXPECT_LE(backoff.next(loop), 100ms);
}

TEST(Backoff, SpreadsClientsThatFailedTogether) {
  PausedLoop loop;
  std::set<Duration> waits;
  for (int i = 0; i < 20; ++i) waits.insert(Backoff(1s).next(loop));
  EXPECT_GT(waits.size(), 15U);
}

constexpr WallTime kLeapDay{1'709'210'096'789ms};

TEST(Rfc3339, Formats) {
  EXPECT_EQ(format_time(kLeapDay), "2024-02-29T12:34:56Z");
  EXPECT_EQ(format_micro_time(kLeapDay), "2024-02-29T12:34:56.789000Z");
}

TEST(Rfc3339, ReadsFractionsAndOffsets) {
  for (const char* text : {"2024-02-29T12:34:56.789Z", "2024-02-29t12:34:56.789999999z",
                           "2024-02-29T18:04:56.789+05:30", "2024-02-28T23:34:56.789-13:00"}) {
    EXPECT_EQ(parse_time(text), kLeapDay) << text;
  }
  EXPECT_EQ(parse_time("2024-02-29T12:34:56.7Z"), kLeapDay - 89ms);
  EXPECT_EQ(parse_time("2024-02-29T12:34:56Z"), kLeapDay - 789ms);
}

TEST(Rfc3339, RefusesWhatIsNoTimestamp) {
  for (const char* text :
       {"", "2024-02-29", "2023-02-29T00:00:00Z", "2024-02-29T24:00:00Z", "2024-02-29T00:00:00",
        "2024-02-29T00:00:00.Z", "2024-02-29T00:00:00+0100", "2024-02-29T00:00:00Zx"}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace kube::test
