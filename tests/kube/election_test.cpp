#include "kube/election.hpp"

#include <gmock/gmock.h>

#include <deque>

#include "tests/kube/support/fake_lease_store.hpp"
#include "tests/kube/support/paused_loop.hpp"

namespace kube::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

struct Replica {
  Replica(Loop& loop, LeaseServer& server, const std::string& name) : store(loop, server) {
    election.emplace(
        loop, store, Election::Options{name},
        Election::Callbacks{
            [this](std::int64_t term) { note("elected " + std::to_string(term)); },
            [this](const std::string& holder) { note("deposed by '" + holder + "'"); }});
  }

  void note(const std::string& event) {
    events.push_back(event);
    if (event == last_words) election.reset();
  }
  void confirm(const std::string& event) {
    confirmations.push_back(election->confirm([this, event] { note(event); }));
  }
  void resign() {
    election->resign([this] { note("resigned"); });
  }

  FakeLeaseStore store;
  std::optional<Election> election;
  std::vector<Handle> confirmations;
  std::vector<std::string> events;
  std::string last_words;  // The event whose callback destroys the election.
};

class ElectionTest : public testing::Test {
 protected:
  Replica& join(const std::string& name) { return replicas.emplace_back(loop, server, name); }

  Replica& settled(const std::string& name) {
    Replica& replica = join(name);
    loop.advance(100ms);
    replica.events.clear();
    return replica;
  }

  PausedLoop loop;
  LeaseServer server;
  std::deque<Replica> replicas;
};

TEST_F(ElectionTest, OneOfTwoLeadsAndTheOtherOnlyWatches) {
  Replica& a = join("a");
  Replica& b = join("b");
  loop.advance(61s);
  EXPECT_THAT(a.events, ElementsAre("elected 1"));
  EXPECT_THAT(b.events, IsEmpty());
  EXPECT_EQ(a.store.writes, 1 + 12);
  EXPECT_EQ(b.store.writes + b.store.reads, 1);
}

TEST_F(ElectionTest, StandbyWaitsOutTheDurationOnItsOwnClock) {
  server.set("dead", 7);
  Replica& b = join("b");
  loop.advance(15s);
  EXPECT_THAT(b.events, IsEmpty());
  loop.advance(100ms);
  EXPECT_THAT(b.events, ElementsAre("elected 8"));
}

TEST_F(ElectionTest, StandbyWithADeadWatchCannotUnseatALiveLeader) {
  Replica& a = settled("a");
  Replica& b = settled("b");
  b.store.deaf = true;
  loop.advance(5min);
  EXPECT_THAT(b.events, IsEmpty());
  a.election.reset();
  loop.advance(31s);
  EXPECT_THAT(b.events, ElementsAre("elected 2"));
}

TEST_F(ElectionTest, LeaderOutlastsAnAbsentServer) {
  Replica& a = settled("a");
  a.store.away = true;
  a.confirm("confirmed");
  loop.advance(10min);
  EXPECT_TRUE(a.election->leading());
  EXPECT_THAT(a.events, IsEmpty());
  const Version before = server.version;
  a.store.away = false;
  loop.advance(6s);
  EXPECT_THAT(a.events, ElementsAre("confirmed"));
  EXPECT_GT(server.version, before);
}

TEST_F(ElectionTest, FindsOutThatItsOwnWriteLanded) {
  Replica& a = join("a");
  a.store.deaf = a.store.lose_replies = true;
  loop.advance(1s);
  a.store.lose_replies = false;
  loop.advance(5s);
  EXPECT_THAT(a.events, ElementsAre("elected 1"));
}

TEST_F(ElectionTest, KeepsTheLeaseWhileRepliesComeLate) {
  Replica& a = settled("a");
  Replica& b = settled("b");
  a.store.reply_delay = 12s;
  a.confirm("confirmed");
  loop.advance(2min);
  EXPECT_THAT(a.events, ElementsAre("confirmed"));
  EXPECT_THAT(b.events, IsEmpty());
}

TEST_F(ElectionTest, IgnoresAWatchThatLagsBehindItsOwnWrites) {
  server.set("old", 3);
  Replica& a = settled("a");
  a.store.watch_delay = 20s;
  server.set("old", 3);
  loop.advance(2min);
  EXPECT_THAT(a.events, ElementsAre("elected 4"));
}

TEST_F(ElectionTest, IsDeposedOnceAndForGood) {
  Replica& a = settled("a");
  server.set("b", 2);
  server.set("", 2);
  loop.advance(1min);
  EXPECT_THAT(a.events, ElementsAre("deposed by 'b'"));
  EXPECT_FALSE(a.election->leading());
  EXPECT_EQ(server.lease->holder, "");
}

TEST_F(ElectionTest, DeletionDeposesAndTheStandbyRaisesTheTerm) {
  Replica& a = settled("a");
  Replica& b = settled("b");
  server.remove();
  loop.advance(100ms);
  EXPECT_THAT(a.events, ElementsAre("deposed by ''"));
  EXPECT_THAT(b.events, ElementsAre("elected 2"));
}

TEST_F(ElectionTest, LeaderWithADeadWatchLearnsOfDeletionByRenewing) {
  Replica& a = settled("a");
  a.store.deaf = true;
  server.remove();
  loop.advance(6s);
  EXPECT_THAT(a.events, ElementsAre("deposed by ''"));
  EXPECT_FALSE(server.lease);
}

TEST_F(ElectionTest, GoesOnAfterTheStoreIsRestoredFromABackup) {
  server.set("dead", 7);
  const Lease backup = *server.lease;
  server.version += 1000;
  server.set("dead", 7);
  Replica& b = settled("b");
  server.lease = backup;
  server.version = backup.version;
  loop.advance(31s);
  EXPECT_THAT(b.events, ElementsAre("elected 8"));
}

TEST_F(ElectionTest, ConfirmationsShareAReadAndCanBeDropped) {
  Replica& a = settled("a");
  for (const char* name : {"first", "dropped", "second"}) a.confirm(name);
  a.confirmations[1] = {};
  loop.advance(1s);
  EXPECT_THAT(a.events, ElementsAre("first", "second"));
  EXPECT_EQ(a.store.reads, 1);
}

TEST_F(ElectionTest, ConfirmationNeverRidesOnAReadThatHadBegun) {
  Replica& a = settled("a");
  a.store.deaf = true;
  a.confirm("before");
  loop.advance(15ms);  // Served, and the reply is on its way.
  server.set("b", 2);
  a.confirm("after");
  loop.advance(1s);
  EXPECT_THAT(a.events, ElementsAre("before", "deposed by 'b'"));
}

TEST_F(ElectionTest, ConfirmationNeedsTheSameTerm) {
  Replica& a = settled("a");
  a.store.deaf = true;
  Lease later = *server.lease;
  later.term = 3;
  server.write(later);
  a.confirm("confirmed");
  loop.advance(1s);
  EXPECT_THAT(a.events, ElementsAre("deposed by 'a'"));
}

TEST_F(ElectionTest, StandbyIsNeverConfirmed) {
  settled("a");
  Replica& b = settled("b");
  b.confirm("confirmed");
  loop.advance(1min);
  EXPECT_THAT(b.events, IsEmpty());
}

TEST_F(ElectionTest, ResigningHandsOverAtOnceEvenDuringARenewal) {
  Replica& a = settled("a");
  Replica& b = settled("b");
  while (a.store.writes < 2) loop.advance(1ms);
  a.confirm("confirmed");
  a.resign();
  EXPECT_FALSE(a.election->leading());
  loop.advance(200ms);
  EXPECT_THAT(a.events, ElementsAre("resigned"));
  EXPECT_THAT(b.events, ElementsAre("elected 2"));
}

TEST_F(ElectionTest, ResigningEndsWithinASecondWithNoServer) {
  Replica& a = settled("a");
  a.store.away = true;
  a.resign();
  loop.advance(1s);
  EXPECT_THAT(a.events, ElementsAre("resigned"));
}

TEST_F(ElectionTest, ResigningReleasesALeaseThatItWasStillTaking) {
  Replica& a = join("a");
  loop.advance(15ms);
  a.resign();
  loop.advance(1s);
  EXPECT_THAT(a.events, ElementsAre("resigned"));
  EXPECT_EQ(server.lease.value().holder, "");
}

TEST_F(ElectionTest, ResigningLeavesAnothersLeaseAlone) {
  Replica& a = settled("a");
  Replica& standby = settled("standby");
  a.store.deaf = true;
  server.set("b", 2);
  a.resign();
  standby.resign();
  loop.advance(1s);
  EXPECT_THAT(standby.events, ElementsAre("resigned"));
  EXPECT_EQ(server.lease->holder, "b");
}

TEST_F(ElectionTest, MayBeDestroyedInsideAnyCallback) {
  for (const std::string last : {"elected 1", "first", "deposed by 'b'", "resigned"}) {
    server.lease.reset();
    Replica& a = join("a");
    a.last_words = last;
    const std::function<void()> steps[] = {[&] { a.confirm("first"), a.confirm("second"); },
                                           [&] { server.set("b", 2); }, [&] { a.resign(); }};
    for (const auto& step : steps) {
      loop.advance(100ms);
      if (a.election) step();
    }
    loop.advance(1min);
    EXPECT_EQ(a.events.back(), last);
    EXPECT_TRUE(loop.idle());
  }
}

// Whatever the faults, a confirmation means that the Lease was ours at some time after asking.
TEST_F(ElectionTest, RandomFaultsNeverFoolTheLeaseCheck) {
  const auto up_to = [this](Duration most) {
    return std::chrono::floor<Duration>(most * loop.random() * loop.random());
  };
  int confirmed = 0;
  std::vector<std::pair<std::string, Replica*>> live;
  for (int round = 0; round < 1500; ++round) {
    std::erase_if(live, [](const auto& entry) {
      return !entry.second->events.empty() && !entry.second->election->leading();
    });
    if (live.size() < 3) live.emplace_back(std::to_string(round), &join(std::to_string(round)));
    for (const auto& [name, replica] : live) {
      replica->store.away = loop.random() < 0.3;
      replica->store.deaf = loop.random() < 0.5;
      replica->store.lose_replies = loop.random() < 0.2;
      replica->store.request_delay = up_to(8s);
      replica->store.reply_delay = up_to(8s);
      const bool held = server.lease && server.lease->holder == name;
      replica->confirmations.push_back(replica->election->confirm([&confirmed, held] {
        EXPECT_TRUE(held);
        ++confirmed;
      }));
    }
    loop.advance(up_to(30s));
  }
  EXPECT_GT(confirmed, 100);
  EXPECT_GT(server.lease->term, 20);
}

}  // namespace
}  // namespace kube::test
