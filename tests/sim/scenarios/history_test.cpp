#include "tests/sim/history.hpp"

#include <gtest/gtest.h>

namespace taskworker::sim {
namespace {

TEST(Seed, GivesTheSameTraceEveryTimeAndTheSameHistoryUntraced) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const History traced = run_history(seed, true);
    EXPECT_TRUE(run_history(seed, true).trace == traced.trace) << "seed " << seed;
    EXPECT_EQ(run_history(seed, false).tally, traced.tally) << "seed " << seed;
  }
}

TEST(Seed, GivesATraceOfItsOwnWithTheControllersLog) {
  const std::string trace = run_history(1, true).trace;
  EXPECT_NE(trace.find("log: leading in term 1"), std::string::npos);
  EXPECT_FALSE(run_history(2, true).trace == trace);
}

}  // namespace
}  // namespace taskworker::sim
