#include "kube/event_loop.hpp"

#include <gmock/gmock.h>
#include <poll.h>

#include <csignal>
#include <thread>

#include "kube/detail/pipe.hpp"
#include "tests/kube/support/await.hpp"

namespace kube::test {
namespace {

using namespace std::chrono_literals;

TEST(EventLoop, RunsTimersInOrderUnlessDropped) {
  EventLoop loop;
  std::string order;
  Handle dropped;
  const Handle first = loop.after(0ms, [&] {
    dropped = {};
    order += "a";
  });
  dropped = loop.after(0ms, [&] { order += "x"; });
  const Handle never = loop.after(Duration::max(), [&] { order += "x"; });
  const Handle second = loop.after(0ms, [&] { order += "b"; });
  const Handle last = loop.after(5ms, [&] { loop.stop(); });
  loop.run();
  EXPECT_EQ(order, "ab");
}

TEST(EventLoop, WatchesDescriptorsUntilDropped) {
  EventLoop loop;
  const detail::Pipe pipe;
  std::string order;
  const Handle reader = loop.on_ready(pipe.reader.get(), POLLIN, [&](short ready) {
    order += ready == POLLIN ? "r" : "x";
    // It is told again while the pipe stays readable, and other work still gets its turn.
    if (order == "wrr") loop.post([&] { loop.stop(); });
  });
  Handle writer;
  writer = loop.on_ready(pipe.writer.get(), POLLOUT, [&](short) {
    writer = {};
    order += write(pipe.writer.get(), "!", 1) == 1 ? "w" : "x";
  });
  loop.run();
  EXPECT_EQ(order, "wrr");
}

TEST(EventLoop, DropsAWatchThatIsReadyAlreadyAndLeavesItsDescriptorOpen) {
  EventLoop loop;
  const std::array<detail::Pipe, 2> pipes{detail::Pipe(), detail::Pipe()};
  std::vector<Handle> writers;
  int calls = 0;
  for (const detail::Pipe& pipe : pipes) {
    writers.push_back(loop.on_ready(pipe.writer.get(), POLLOUT, [&](short) {
      ++calls;
      writers.clear();
    }));
  }
  await(loop, [&] { return calls > 0; });
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(write(pipes[0].writer.get(), "!", 1), 1);
}

TEST(EventLoop, PassesAnExceptionOnAndRunsAgain) {
  EventLoop loop;
  loop.post([] { throw std::runtime_error("from a callback"); });
  loop.post([&] { loop.stop(); });
  EXPECT_THROW(loop.run(), std::runtime_error);
  EXPECT_NO_THROW(loop.run());
}

TEST(EventLoop, StopKeepsTheRestForTheNextRun) {
  EventLoop loop;
  int runs = 0;
  for (int i = 0; i < 2; ++i) loop.post([&] { ++runs, loop.stop(); });
  loop.run();
  EXPECT_EQ(runs, 1);
  loop.run();
  EXPECT_EQ(runs, 2);
  loop.post([&] { ++runs, loop.stop(); });  // It had run dry.
  loop.run();
  EXPECT_EQ(runs, 3);
}

TEST(EventLoop, EndlessWorkStarvesNothing) {
  EventLoop loop;
  Handle timer;
  std::function<void()> post_again = [&] { loop.post(post_again); };
  std::function<void()> time_again = [&] { timer = loop.after(0ms, time_again); };
  post_again();
  time_again();
  bool signalled = false;
  const Handle listener = loop.on_signal(SIGUSR1, [&] { signalled = true; });
  ASSERT_EQ(raise(SIGUSR1), 0);
  EXPECT_FALSE(signalled);
  EXPECT_NO_THROW(await(loop, [&] { return signalled; }));
}

TEST(EventLoop, WakesForOtherThreadsAndKeepsTheirOrder) {
  EventLoop loop;
  std::vector<int> seen;
  const std::jthread poster([&] {
    for (int i = 0; i < 5000; ++i) loop.post([&seen, i] { seen.push_back(i); });
    loop.post([&] { loop.stop(); });
  });
  loop.run();
  EXPECT_EQ(seen.size(), 5000U);
  EXPECT_TRUE(std::ranges::is_sorted(seen));
}

TEST(EventLoop, GivesASignalBackEvenAfterItIsGone) {
  Handle listener = EventLoop().on_signal(SIGUSR2, [] {});
  listener = {};
  EXPECT_EQ(std::signal(SIGUSR2, SIG_DFL), SIG_DFL);
}

}  // namespace
}  // namespace kube::test
