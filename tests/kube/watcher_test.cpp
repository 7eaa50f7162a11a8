#include "kube/watcher.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/kube/support/fake_transport.hpp"

namespace kube::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::string object_text(const std::string& name, int version) {
  return fmt::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}},"items":[{{}}]}})",
                     name, version);
}

std::string page_text(const std::vector<std::string>& names, int version, const char* next = "") {
  std::string items;
  for (const auto& name : names) items += (items.empty() ? "" : ",") + object_text(name, 1);
  return fmt::format(R"({{"items":[{}],"metadata":{{"resourceVersion":"{}","continue":"{}"}}}})",
                     items, version, next);
}

std::string event_line(const char* type, const std::string& name, int version) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object_text(name, version));
}

std::string error_line(int code, const char* message) {
  return Json{{"type", "ERROR"}, {"object", {{"code", code}, {"message", message}}}}.dump() + "\n";
}

class WatcherTest : public testing::Test {
 protected:
  WatcherTest() {
    const auto decode = [](const Json& object) {
      std::string name = object["metadata"]["name"];
      if (name == "broken") throw std::runtime_error("on purpose");
      return name;
    };
    Feed<std::string> feed{.listed =
                               [this](const std::vector<std::string>& names, Version version) {
                                 std::string all;
                                 for (const auto& name : names) all += name;
                                 note(fmt::format("[{}]@{}", all, version));
                               },
                           .changed = [this](const std::string& name) { note("+" + name); },
                           .removed = [this](const std::string& name) { note("-" + name); }};
    handle = subscribe(*api.client, {.path = {"v1", "pods"}, .label_selector = "a=b"}, decode, feed,
                       [this](const Error&) { ++failures; });
  }

  void note(const std::string& event) {
    events.push_back(event);
    if (event == last_words) handle = {};
  }

  // The open watch that follows an empty list at version 10.
  Sent& watching() {
    api.last().answer(200, page_text({}, 10));
    events.clear();
    api.last().head(200);
    return api.last();
  }

  std::string next_target() {
    api.loop.advance(8s);
    return api.last().request.target;
  }

  static constexpr const char* kFirstPage = "/api/v1/pods?limit=500&labelSelector=a%3Db";
  FakeApi api;
  std::vector<std::string> events;
  std::string last_words;
  int failures = 0;
  Handle handle;
};

TEST_F(WatcherTest, ListsInPagesAndWatchesFromThere) {
  EXPECT_EQ(api.last().request.target, kFirstPage);
  api.last().answer(200, page_text({"a", "b"}, 10, "x/y"));
  EXPECT_THAT(api.last().request.target, HasSubstr("continue=x%2Fy"));
  EXPECT_TRUE(events.empty());
  api.last().answer(200, page_text({"c"}, 10));
  EXPECT_THAT(api.last().request.target,
              testing::MatchesRegex(".*watch=true&resourceVersion=10&allowWatchBookmarks=true"
                                    "&timeoutSeconds=4[0-9]&labelSelector=a%3Db"));
  api.last().answer(200, event_line("ADDED", "d", 11) + event_line("MODIFIED", "a", 12) +
                             event_line("DELETED", "b", 13));
  EXPECT_THAT(events, ElementsAre("[abc]@10", "+d", "+a", "-b"));
}

TEST_F(WatcherTest, StartsOverWhenTheContinueTokenExpires) {
  api.last().answer(200, page_text({"a"}, 10, "old"));
  api.last().answer(410, "");
  EXPECT_EQ(next_target(), kFirstPage);
  api.last().answer(200, page_text({"b"}, 20));
  EXPECT_THAT(events, ElementsAre("[b]@20"));
}

TEST_F(WatcherTest, AsksAgainForAPageThatWasCutShort) {
  api.last().answer(200, page_text({"a"}, 10, "next"));
  api.last().head(200);
  api.last().data(page_text({"b", "c"}, 10).substr(0, 90));
  api.last().disconnect();
  EXPECT_THAT(next_target(), HasSubstr("continue=next"));
  api.last().answer(200, page_text({"b", "c"}, 10));
  EXPECT_THAT(events, ElementsAre("[abc]@10"));
}

TEST_F(WatcherTest, NeverTakesGarbageForAnEmptyList) {
  for (const char* body : {"", "<html>", "{}", "[]", R"({"items":[{"metadata":{"name":"a"}},)"}) {
    api.last().answer(200, body);
    EXPECT_EQ(next_target(), kFirstPage);
  }
  api.last().answer(200, page_text({"b"}, 10));
  EXPECT_THAT(events, ElementsAre("[b]@10"));
}

TEST_F(WatcherTest, JoinsSplitAndVeryLargeEvents) {
  const std::string large(1 << 20, 'x');
  Sent& watch = watching();
  for (const char& byte : event_line("ADDED", "a", 11)) watch.data({&byte, 1});
  const std::string rest = event_line("ADDED", large, 12) + "\n" + event_line("ADDED", "b", 13);
  for (std::size_t at = 0; at < rest.size(); at += 1000) watch.data(rest.substr(at, 1000));
  EXPECT_TRUE((events == std::vector<std::string>{"+a", "+" + large, "+b"}));
}

TEST_F(WatcherTest, ResumesFromABookmarkAndDropsReplays) {
  Sent& watch = watching();
  watch.data(event_line("ADDED", "a", 11) + event_line("BOOKMARK", "", 50) + R"({"type":"AD)");
  watch.disconnect();
  EXPECT_THAT(next_target(), HasSubstr("resourceVersion=50"));
  api.last().answer(200, event_line("ADDED", "a", 11) + event_line("ADDED", "b", 51));
  EXPECT_THAT(events, ElementsAre("+a", "+b"));
}

TEST_F(WatcherTest, ListsAgainWhenTheServerCannotGoOn) {
  for (const std::string& line : {error_line(410, "too old"), std::string("garbage\n"),
                                  error_line(504, "Timeout: Too large resource version: 10")}) {
    watching().data(line + event_line("ADDED", "ignored", 11));
    EXPECT_EQ(next_target(), kFirstPage) << line;
    EXPECT_TRUE(events.empty());
  }
  api.last().answer(200, page_text({}, 10));
  api.last().answer(410, "");
  EXPECT_EQ(next_target(), kFirstPage);
}

TEST_F(WatcherTest, KeepsItsPlaceAfterOtherErrorEvents) {
  watching().data(error_line(500, "etcd has no leader"));
  EXPECT_THAT(next_target(), HasSubstr("resourceVersion=10"));
  EXPECT_EQ(failures, 1);
}

TEST_F(WatcherTest, AbandonsASilentConnectionButNotABusyOne) {
  Sent& watch = watching();
  api.loop.advance(59s);
  watch.data(event_line("BOOKMARK", "", 11));
  api.loop.advance(59s);
  EXPECT_TRUE(watch.open);
  api.loop.advance(1s);
  EXPECT_FALSE(watch.open);
  EXPECT_THAT(next_target(), HasSubstr("resourceVersion=11"));
}

TEST_F(WatcherTest, ReopensAWatchThatRanItsCourseAtOnce) {
  Sent& watch = watching();
  api.loop.advance(45s);
  watch.end();
  EXPECT_TRUE(api.last().open);
  EXPECT_EQ(failures, 0);
}

TEST_F(WatcherTest, BacksOffWhileWatchesFailOrEndAtOnce) {
  watching().disconnect();
  for (int step = 0; step < 600; ++step) {
    step < 300 ? api.last().disconnect() : api.last().answer(200, "");
    api.loop.advance(100ms);
  }
  EXPECT_GT(api.sent.size(), 10U);
  EXPECT_LT(api.sent.size(), 25U);
}

TEST_F(WatcherTest, HonoursALongRetryAfter) {
  api.last().answer(429, "", {{"retry-after", "90"}});
  api.loop.advance(90s);
  EXPECT_EQ(api.sent.size(), 1U);
  EXPECT_EQ(next_target(), kFirstPage);
  EXPECT_EQ(api.sent.size(), 2U);
}

TEST_F(WatcherTest, SkipsWhatCannotBeDecoded) {
  api.last().answer(200, page_text({"a", "broken", "b"}, 10));
  api.last().answer(200, event_line("MODIFIED", "broken", 11) + event_line("ADDED", "c", 12));
  EXPECT_THAT(events, ElementsAre("[ab]@10", "+c"));
}

TEST_F(WatcherTest, MayBeStoppedByItsFeed) {
  last_words = "+a";
  watching().data(event_line("ADDED", "a", 11) + event_line("ADDED", "b", 12));
  EXPECT_THAT(events, ElementsAre("+a"));
  EXPECT_FALSE(api.last().open);
  EXPECT_TRUE(api.loop.idle());
}

}  // namespace
}  // namespace kube::test
