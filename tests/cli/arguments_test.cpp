#include "cli/arguments.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "api/json.hpp"
#include "cli/options.hpp"
#include "cli/program.hpp"
#include "cli/views/outcome.hpp"

namespace taskworker::cli {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

auto timeout_of(const std::string& text) { return checked_duration(text, "--timeout"); }

// What a dry run of `run` with these words prints, on both streams.
std::string dry_run(std::vector<std::string> words, int status = kSuccess) {
  words.insert(words.begin(), {"run", "--image=i", "--dry-run", "-ojson"});
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int actual = run_program(words);
  std::string said = testing::internal::GetCapturedStdout();
  said += testing::internal::GetCapturedStderr();
  EXPECT_EQ(actual, status) << said;
  return said;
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
  Arguments arguments;
  CLI::App app;
  add_task_names(app, arguments, Names::Many);
  app.parse("a tw/b.1 taskworker.taskworker.dev/c tw/a");
  EXPECT_THAT(arguments.names, ElementsAre("a", "b.1", "c"));
  EXPECT_THROW(app.parse("[a,b]"), UsageError);
}

TEST(Arguments, RefusesNamesThatCouldMeanMoreInAPathOrASelector) {
  for (const char* bad : {"", "tw/", "pod/a", "..", "a,spec.owner=b", "a?watch=1", "A", "a..b",
                          "-a", "a.", "a-.b", "a.-b"}) {
    EXPECT_THROW(checked_task_name(bad), UsageError) << bad;
  }
}

TEST(RunManifest, KeepsTheKubeletFromExpandingTheUsersText) {
  const api::Json worker = api::Json::parse(
      dry_run({"--env", "A=$(B)=$$", "--", "sh", "-c",
               "echo $$ $HOME $(date)"}))["spec"]["template"]["spec"]["containers"][0];
  EXPECT_EQ(worker["command"][2], "echo $$$ $HOME $$(date)");
  EXPECT_EQ(worker["env"][0]["value"], "$$(B)=$$$");
}

TEST(RunManifest, AgreesToPreemptionOnlyWhenAsked) {
  const auto spec = [](const char* flag) { return api::Json::parse(dry_run({flag}))["spec"]; };
  EXPECT_EQ(spec("--preemptible")["preemptible"], true);
  EXPECT_EQ(spec("--preemptible=false")["preemptible"], false);
  EXPECT_FALSE(spec("--priority=1").contains("preemptible"));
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
    const std::string name = std::string("--") + flag;
    EXPECT_THAT(dry_run({name, value}, kWrongUsage), HasSubstr(": " + name + " must"));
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
