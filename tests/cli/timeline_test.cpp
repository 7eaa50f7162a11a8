#include "cli/views/timeline.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/views/timeline_figures.hpp"
#include "cli/views/timeline_svg.hpp"
#include "cli/views/timeline_text.hpp"

namespace taskworker::cli {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr Time second(int count) { return Time(Seconds(count)); }

Attempt ran(const char* ids, int from, int until, int number = 1) {
  const auto gpus = rv1::IdSet::parse(ids);
  return {.number = number,
          .grant = {.node = "n1", .gpus = gpus, .load = {.gpus = std::ssize(gpus)}},
          .granted_at = second(from),
          .started_at = second(from),
          .finished_at = second(until),
          .evidence = Evidence{.at = second(until)}};
}

Task task_of(const std::string& owner, int created, std::vector<Attempt> attempts,
             Phase phase = Phase::Succeeded) {
  return {.ref = {"lab", "task"},
          .created_at = second(created),
          .spec = std::make_shared<const TaskSpec>(TaskSpec{.owner = owner}),
          .status = {.phase = phase, .requested_gpus = 1, .attempts = std::move(attempts)}};
}

Survey survey_of(std::vector<Task> tasks, const char* gpus = "0-1") {
  return {.tasks = std::move(tasks),
          .inventories = {{.name = "n1",
                           .status = InventoryStatus{.total = {rv1::IdSet::parse(gpus)}}}},
          .ns = "lab",
          .at = second(100)};
}

TEST(Timeline, DrawsHoldsWaitsPreemptionsAndFences) {
  Attempt victim = ran("0", 0, 30);
  victim.stop = Stop{Reason::Preempted};
  Attempt lost = ran("1", 50, 0);
  lost.started_at = second(60);
  lost.finished_at.reset();
  lost.evidence.reset();
  lost.fenced_at = second(80);
  lost.use = GpuUse{30};
  const Survey survey =
      survey_of({task_of("train", 0, {victim, ran("0", 60, 100, 2)}),
                 task_of("study", 25, {ran("0", 30, 60)}), task_of("", 50, {lost}, Phase::Fenced)},
                "0-2");
  EXPECT_THAT(
      draw_text(timeline_of(survey), Palette(), 30),
      ElementsAre("3 GPUs for 100s, from 1970-01-01T00:00:00Z", "          |0s         |60s",
                  "n1 0      CCCCC/AAAAAACCCCCCCC", "n1 1      ..........--bbbb!!!!",
                  "n1 2      ....................", "A waits        ~", "C waits         ~~~~~~",
                  HasSubstr("/ preempted"), "", "GPUs were in use 35% of the time, and held 50%.",
                  "", "OWNER     IN USE   HELD   PREEMPTED   WAITS   MEDIAN WAIT   LONGEST WAIT",
                  "A study   10%      10%    0           1       5s            5s",
                  "B task    2%       17%    0           1       0s            0s",
                  "C train   23%      23%    1           2       30s           30s"));
}

TEST(Timeline, CountsOnlyTheWindowButTellsAWaitInFull) {
  const Survey survey =
      survey_of({task_of("old", 0, {ran("0", 0, 10)}), task_of("a", 0, {ran("0-1", 40, 75)}),
                 task_of("b", 10, {}, Phase::Queued)});
  const api::Json figures = encode_timeline(timeline_of(survey, Seconds(50)));
  EXPECT_EQ(figures["partInUse"], 0.5);
  ASSERT_EQ(figures["owners"].size(), 2U);
  EXPECT_EQ(figures["owners"][0]["waits"], 0);
  EXPECT_EQ(figures["owners"][1]["longestWaitSeconds"], 90);
}

TEST(Timeline, EndsAHoldWhenTheAgentFreesItAndDistrustsANodesClock) {
  Attempt attempt = ran("0", 10, 50);
  attempt.started_at = second(-500);
  attempt.finished_at = second(500);
  attempt.freed_at = second(40);
  const Timeline timeline = timeline_of(survey_of({task_of("a", 10, {attempt})}));
  EXPECT_EQ(timeline.window, (Period{second(10), second(40)}));
  EXPECT_EQ(timeline.lanes.at(0).holds.at(0).running, timeline.window);
}

TEST(Timeline, TakesNoForgottenAttemptForAWait) {
  const Survey survey = survey_of({task_of("a", 0, {ran("0", 50, 60, 7), ran("0", 70, 80, 8)})});
  EXPECT_THAT(timeline_of(survey).owners.at(0).waits, ElementsAre(Period{second(60), second(70)}));
}

TEST(Timeline, ShowsAReservationAsHeldAndUnused) {
  Task task = task_of("a", 0, {}, Phase::Reserved);
  task.status.allocation = Allocation{ran("0", 0, 0).grant, second(20)};
  task.status.reservation = Reservation{task.status.allocation->grant, second(200)};
  EXPECT_EQ(describe_use(timeline_of(survey_of({task}, "0"))),
            "GPUs were in use 0% of the time, and held 80%.");
}

TEST(Timeline, CountsEachGpuOnceWhenGrantsHaveNoIds) {
  Survey survey =
      survey_of({task_of("a", 0, {ran("0-1", 0, 50)}), task_of("b", 0, {ran("0", 0, 100)}),
                 task_of("c", 0, {ran("0-1", 50, 100)})},
                "0-3");
  for (Task& task : survey.tasks) task.status.attempts[0].grant.gpus = {};
  EXPECT_EQ(describe_use(timeline_of(survey)), "GPUs were in use 75% of the time, and held 75%.");
}

TEST(Timeline, KeepsAnOwnersTextAsText) {
  const Timeline timeline =
      timeline_of(survey_of({task_of("<a>&\x1b\xff\xef\xbf\xbf", 0, {ran("0", 5, 9)})}));
  EXPECT_THAT(draw_svg(timeline), HasSubstr(R"(>&lt;a&gt;&amp;\u001b\xff\uffff</text>)"));
  EXPECT_THAT(draw_text(timeline, Palette(), 80), Not(Contains(HasSubstr("\x1b"))));
}

TEST(Timeline, StaysSmallWithManyGpusAndOwners) {
  Survey survey = survey_of({}, "0-63");
  for (int index = 0; index < 2000; ++index) {
    const int from = index / 64 * 100;
    survey.tasks.push_back(task_of("o" + std::to_string(index), 0,
                                   {ran(std::to_string(index % 64).c_str(), from, from + 90)}));
  }
  const Timeline timeline = timeline_of(survey);
  const auto lines = draw_text(timeline, Palette(), 100);
  EXPECT_LT(lines.size(), 64U + 2 * 26 + 10);
  for (const std::string& line : lines) EXPECT_LE(line.size(), 100U) << line;
  EXPECT_THAT(lines.back(), HasSubstr("Z 1975 others"));
  EXPECT_THAT(draw_svg(timeline), HasSubstr(">1992 others<"));
  EXPECT_LT(draw_svg(timeline).size(), 1U << 20);
}

TEST(Timeline, IsStillAPictureWithNothingToShow) {
  EXPECT_THAT(draw_svg(timeline_of({})), HasSubstr("in use 0% of the time"));
}

}  // namespace
}  // namespace taskworker::cli
