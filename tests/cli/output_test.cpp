#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/output/log_text.hpp"
#include "cli/output/shell.hpp"
#include "cli/output/structured.hpp"
#include "cli/output/table.hpp"
#include "kube/documents/documents.hpp"

namespace taskworker::cli {
namespace {

TEST(Shell, QuotesWhatAShellWouldInterpret) {
  EXPECT_EQ(shell_quote("team-a/x.1"), "team-a/x.1");
  EXPECT_EQ(shell_quote(""), "''");
  EXPECT_EQ(shell_quote("it's $(x)"), R"('it'\''s $(x)')");
  EXPECT_EQ(shell_quote("a\n'1"), R"($'a\012\0471')");
}

TEST(Shell, PointsAtTheClusterThatWasAskedFor) {
  const Shell shell(Arguments{.context = "my lab"});
  EXPECT_EQ(shell.on_task("logs", {"ns", "t"}, {"-f"}),
            "kubectl taskworker logs t -f -n ns --context 'my lab'");
}

TEST(Table, AlignsWhatIsShownAndEscapesTheRest) {
  Table table{"A", "B"};
  table.add({"é\x1b", {"x", Style::Good}});
  table.add({"y", ""});
  EXPECT_THAT(table.lines(Palette()), testing::ElementsAre("A         B", "é\\u001b   x", "y"));
  EXPECT_EQ(table.lines(Palette(true))[1], "é\\u001b   \x1b[32mx\x1b[0m");
}

TEST(Ages, AreAsShortAsKubectls) {
  for (const auto& [seconds, text] : {std::pair{-5, "0s"},
                                      {119, "119s"},
                                      {190, "3m10s"},
                                      {3601, "60m"},
                                      {11'000, "3h3m"},
                                      {200'000, "2d7h"}}) {
    EXPECT_EQ(format_age(Seconds(seconds)), text);
  }
}

TEST(Yaml, ComesBackAsItWent) {
  const Json value = Json::parse(R"({"no": ["on", "1e3", "0-1", "", "null", "a: b", "é\u001b\n😀"],
                                     "@x": [{}, [], null, true, 1.5, {"k": [7]}]})");
  EXPECT_EQ(kube::read_yaml(to_yaml(value)).front().to_json(), value);
}

TEST(LogCursor, LosesAndRepeatsNothingWhereverTheStreamBreaks) {
  const std::vector<std::string> lines{
      "2024-01-01T00:00:01.100000000Z one\n", "2024-01-01T00:00:02.100000000Z same\n",
      "2024-01-01T00:00:02.100000000Z same\n", "2024-01-01T01:00:02.200000000+01:00 \n",
      "2024-01-01T00:00:03.000000000Z no end"};
  const auto log_since = [&](std::optional<Time> since) {
    const auto second = since ? since->time_since_epoch().count() % 60 : 0;
    std::string log;
    for (const std::string& line : lines) log += line[18] - '0' >= second ? line : "";
    return log;
  };
  for (std::size_t cut = 0; cut <= log_since({}).size(); ++cut) {
    LogCursor cursor;
    std::string shown = cursor.take(log_since({}).substr(0, cut));
    for (const char byte : log_since(cursor.rewind())) shown += cursor.take({&byte, 1});
    shown += cursor.take(log_since(cursor.rewind()));
    EXPECT_EQ(shown, "one\nsame\nsame\n\nno end") << cut;
  }
}

TEST(LogText, KeepsColoursAndProgressBarsButNoOtherCommand) {
  EXPECT_EQ(tame_for_terminal("\x1b[1;32mok\x1b[0m\t50%\r\n"), "\x1b[1;32mok\x1b[0m\t50%\r\n");
  EXPECT_EQ(tame_for_terminal("\x1b]0;t\a\x1b[2J\x1b"), R"(\u001b]0;t\u0007\u001b[2J\u001b)");
}

}  // namespace
}  // namespace taskworker::cli
