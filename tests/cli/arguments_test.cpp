#include "cli/arguments.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/views/outcome.hpp"
#include "cli/views/run_manifest.hpp"

namespace taskworker::cli {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

auto timeout_of(const std::string& text) {
  return Arguments{.flags = {{"timeout", {text}}}}.duration("timeout");
}

TEST(Arguments, ReadsDurationsAsKubectlDoes) {
  EXPECT_EQ(timeout_of("0"), 0ms);
  EXPECT_EQ(timeout_of("250ms"), 250ms);
  EXPECT_EQ(timeout_of("1h30m"), 90min);
  EXPECT_EQ(timeout_of("1.5h"), 90min);
  EXPECT_EQ(timeout_of("2d"), 48h);
  for (const char* bad : {"", "30", "-1s", "s", "1 s", "1e3s", "nans", "infs", "3651d", "1sec"}) {
    EXPECT_THAT([&] { timeout_of(bad); }, ThrowsMessage<UsageError>(HasSubstr("--timeout"))) << bad;
  }
}

TEST(Arguments, TakesNamesWithOrWithoutTheirKind) {
  const Arguments arguments{.operands = {"a", "tw/b.1", "taskworker.taskworker.dev/c", "tw/a"}};
  EXPECT_THAT(arguments.task_names(), ElementsAre("a", "b.1", "c"));
}

TEST(Arguments, RefusesNamesThatCouldMeanMoreInAPathOrASelector) {
  for (const char* bad : {"", "tw/", "pod/a", "..", "a,spec.owner=b", "a?watch=1", "A", "a..b",
                          "-a", "a.", "a-.b", "a.-b"}) {
    EXPECT_THROW(std::ignore = Arguments{.operands = {bad}}.task_names(), UsageError) << bad;
  }
}

TEST(RunManifest, KeepsTheKubeletFromExpandingTheUsersText) {
  const Arguments arguments{.flags = {{"image", {"i"}}, {"env", {"A=$(B)=$$"}}},
                            .program = {"sh", "-c", "echo $$ $HOME $(date)"}};
  const api::Json worker =
      manifest_from_flags(arguments)["spec"]["template"]["spec"]["containers"][0];
  EXPECT_EQ(worker["command"][2], "echo $$$ $HOME $$(date)");
  EXPECT_EQ(worker["env"][0]["value"], "$$(B)=$$$");
}

TEST(RunManifest, NamesTheFlagThatIsWrong) {
  for (const auto& [flag, value] : {std::pair{"memory", "8GB"},
                                    {"gpus", "-1"},
                                    {"gpus", "1.5"},
                                    {"nodes", "65"},
                                    {"topology-key", "rack"},
                                    {"env", "=x"},
                                    {"owner", "\xff"},
                                    {"run-timeout", "5"}}) {
    const Arguments arguments{.flags = {{"image", {"i"}}, {flag, {value}}}};
    EXPECT_THAT([&] { manifest_from_flags(arguments); },
                ThrowsMessage<UsageError>(testing::StartsWith(std::string("--") + flag + " must")));
  }
}

TEST(RunExitStatus, IsTheWorkersOnlyWhereThatExplainsTheEnd) {
  const auto status_after = [](std::optional<int> code, bool started, const char* task_reason) {
    Attempt attempt{.failure = Explanation{Reason::Error, ""}};
    if (started) attempt.started_at = Time{};
    if (code) attempt.exit = Exit{*code};
    return exit_status_of(
        {.phase = Phase::Failed, .why = {task_reason, ""}, .attempts = {attempt}});
  };
  EXPECT_EQ(status_after(3, true, "Error"), 3);
  EXPECT_EQ(status_after(0, true, "Error"), kNoExitCode);
  EXPECT_EQ(status_after(256, true, "Error"), kNoExitCode);
  EXPECT_EQ(status_after(137, false, "Error"), kNoExitCode);
  EXPECT_EQ(status_after(std::nullopt, true, "Error"), kNoExitCode);
  EXPECT_EQ(status_after(3, true, "QueueTimeout"), kNoExitCode);
}

TEST(RunExitStatus, IsThatOfTheMemberThatBroughtItsGangDown) {
  const Attempt crashed{.member = 1,
                        .started_at = Time{},
                        .exit = Exit{3},
                        .failure = Explanation{Reason::Error, ""}};
  const auto stopped = [](int member) {
    return Attempt{.member = member,
                   .started_at = Time{},
                   .exit = Exit{143},
                   .stop = Stop{Reason::PeerFailed},
                   .failure = Explanation{Reason::PeerFailed, ""}};
  };
  EXPECT_EQ(exit_status_of({.phase = Phase::Failed,
                            .why = {Reason::Error, ""},
                            .attempts = {stopped(0), crashed, stopped(2)}}),
            3);
}

}  // namespace
}  // namespace taskworker::cli
