#include "api/text.hpp"

#include <gtest/gtest.h>

#include "api/limits.hpp"
#include "api/quantity.hpp"
#include "api/refusal.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

using TextPairs = std::vector<std::pair<std::string, std::string>>;

TEST(Text, ClipsByCharacterAndRepairsUtf8) {
  for (const auto& [text, expected] : TextPairs{
           {"", ""},
           {"éé🙂é", "éé🙂é"},
           {"éé🙂éa", "éé🙂…"},
           {"a\xc3", "a\uFFFD"},                              // Cut short.
           {"\xc0\xaf", "\uFFFD\uFFFD"},                      // Overlong.
           {"\xed\xa0\x80", "\uFFFD\uFFFD\uFFFD"},            // A surrogate.
           {"\xf4\x90\x80\x80", "\uFFFD\uFFFD\uFFFD\uFFFD"},  // Beyond Unicode.
       }) {
    EXPECT_EQ(clip(text, 4), expected);
  }
}

TEST(Text, EscapesWhatCouldForgeALogLine) {
  EXPECT_EQ(escape_controls("é\n\r\x1b[2J\u009b\u2028\xff"),
            R"(é\n\u000d\u001b[2J\u009b\u2028\xff)");
}

TEST(Quantity, RoundsUpAndSaturates) {
  struct Case {
    const char* json;
    std::int64_t whole;
    std::int64_t milli;
  };
  for (const auto& [json, whole, milli] : std::vector<Case>{
           {R"("0")", 0, 0},
           {R"("-0")", 0, 0},
           {R"("+2")", 2, 2000},
           {R"("250m")", 1, 250},
           {R"("1n")", 1, 1},
           {R"("1500u")", 1, 2},
           {R"(".5")", 1, 500},
           {R"("5.")", 5, 5000},
           {R"("1.5Gi")", 1610612736, 1610612736000},
           {R"("0.1Ki")", 103, 102400},
           {R"("2k")", 2000, 2000000},
           {R"("12e6")", 12000000, 12000000000},
           {R"("1E-2")", 1, 10},
           {R"("1.0000000000000000000000001")", 2, 1001},
           {R"("0000000000000000000000007")", 7, 7000},
           {R"("1E")", kMaxAmount, kMaxAmount},
           {R"("99999999999999999999999Ei")", kMaxAmount, kMaxAmount},
           {R"("1e99999999999")", kMaxAmount, kMaxAmount},
           {R"("1e-99999999999")", 1, 1},
           {R"("0e99999999999")", 0, 0},
           {"3", 3, 3000},
           {"0.1", 1, 100},
       }) {
    EXPECT_EQ(as_quantity(parsed(json), Unit::Whole), whole) << json;
    EXPECT_EQ(as_quantity(parsed(json), Unit::Milli), milli) << json;
  }
}

TEST(Quantity, RefusesWhatIsMalformedOrNegative) {
  for (const char* text :
       {"", ".", "Gi", "-1", "1K", "1ki", "1GB", "1 Gi", "1.2.3", "1e", "1e1.5"}) {
    EXPECT_EQ(parse_quantity(text, Unit::Whole), std::nullopt) << text;
  }
}

TEST(Quantity, FormatsExactly) {
  EXPECT_EQ(format_bytes(8 * kGi), "8Gi");
  EXPECT_EQ(format_bytes(kGi + kGi / 2), "1536Mi");
  EXPECT_EQ(format_bytes(1025), "1025");
  EXPECT_EQ(format_milli(4000), "4");
  EXPECT_EQ(format_milli(250), "250m");
}

TEST(Refusal, SpeaksOfTheTemplate) {
  const std::string undecodable = R"(Pod in version "v1" cannot be handled as a Pod: )";
  for (
      const auto& [message, expected] : TextPairs{
          {undecodable + R"(strict decoding error: unknown field "spec.a", unknown field "spec.b")",
           R"(unknown field "spec.template.spec.a", unknown field "spec.template.spec.b"; )"
           "check the spelling with `kubectl explain pod.spec`"},
          {undecodable + "json: cannot unmarshal string into Go struct field "
                         "Container.spec.containers.command of type []string",
           "spec.template.spec.containers.command: this is of type string; make it of type "
           "[]string"},
          {undecodable + "quantities must match", "spec.template: quantities must match"},
          {R"(Pod "p-1" is invalid: spec.containers[0].image: Required value)",
           "spec.template.spec.containers[0].image: Required value"},
          {R"(Pod "p-1" is invalid: [metadata.labels: Invalid value: "\", spec.x", spec.y: No])",
           R"(spec.template.metadata.labels: Invalid value: "\", spec.x", spec.template.spec.y: No)"},
          {"admission webhook denied: spec.x", "admission webhook denied: spec.x"},
      }) {
    EXPECT_EQ(explain_refusal(message), expected);
  }
}

}  // namespace
}  // namespace taskworker::api::test
