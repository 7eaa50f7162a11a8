#include "core/scheduler/preemption.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "tests/core/builders.hpp"

namespace taskworker::test {
namespace {

constexpr int kUrgent = 2;

// Fills three nodes of 8 GPUs. Returns the holds that an urgent task may stop, by node.
std::map<std::string, std::vector<Preemptible>> fill(Fleet& fleet, std::mt19937& random) {
  std::map<std::string, std::vector<Preemptible>> lent;
  for (const std::string node : {"a", "b", "c"}) {
    fleet.put(node_with(node, 8));
    for (rv1::Id first = 0, size = 0; first < 8; first += size) {
      size = std::min<rv1::Id>(1U << (random() % 3), 8 - first);
      const auto ids = rv1::IdSet::range(first, first + size - 1).str();
      Hold hold = hold_of(node + ids, grant_of(node, ids.c_str()));
      if (random() % 4 > 0) hold.preemptible = {static_cast<int>(random() % 3), size, kStart};
      if (hold.preemptible && hold.preemptible->priority < kUrgent)
        lent[node].push_back(*hold.preemptible);
      fleet.hold(hold.task.uid, hold);
    }
  }
  return lent;
}

// The highest priority, the GPUs and the number of some victims.
using Price = std::tuple<int, std::int64_t, int>;

Price with(const Price& price, const Preemptible& victim) {
  const auto [priority, gpus, tasks] = price;
  return {std::max(priority, victim.priority), gpus + victim.all_gpus, tasks + 1};
}

std::optional<Price> cheapest_of_all(const std::map<std::string, std::vector<Preemptible>>& lent,
                                     int gpus) {
  std::optional<Price> best;
  for (const auto& [node, holds] : lent) {
    for (unsigned chosen = 1; chosen < 1U << holds.size(); ++chosen) {
      Price price;
      for (unsigned rest = chosen; rest != 0; rest &= rest - 1)
        price = with(price, holds.at(std::countr_zero(rest)));
      if (std::get<1>(price) >= gpus && (!best || price < *best)) best = price;
    }
  }
  return best;
}

TEST(Victims, AreAsCheapAsATrialOfEveryChoiceFinds) {
  for (unsigned seed = 1; seed <= 500; ++seed) {
    std::mt19937 random(seed);
    Fleet fleet;
    const auto lent = fill(fleet, random);
    const int gpus = static_cast<int>(1 + random() % 8);
    PreemptionPass pass{.ran_since = kStart};

    const auto plan = plan_preemption(fleet, {"lab", kUrgent, needs_of(gpus)}, pass);

    std::optional<Price> price;
    for (const Hold* victim : plan ? plan->victims : std::vector<const Hold*>())
      price = with(price.value_or(Price{}), victim->preemptible.value());
    EXPECT_EQ(price, cheapest_of_all(lent, gpus)) << "seed " << seed;
  }
}

TEST(Victims, HaveRunForTheLeastTime) {
  Fleet fleet;
  fleet.put(node_with("a", 1));
  Hold hold = hold_of("long", grant_of("a", "0"));
  hold.preemptible = {0, 1, kStart};
  fleet.hold(hold.task.uid, hold);
  PreemptionPass pass{.ran_since = kStart};
  EXPECT_TRUE(plan_preemption(fleet, {"lab", 1, needs_of(1)}, pass));

  pass.ran_since -= Seconds(1);

  EXPECT_FALSE(plan_preemption(fleet, {"lab", 1, needs_of(1)}, pass));
  EXPECT_EQ(pass.next_start, kStart);
}

}  // namespace
}  // namespace taskworker::test
