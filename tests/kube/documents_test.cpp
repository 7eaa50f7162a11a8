#include "kube/documents/documents.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

namespace kube {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::StartsWith;

std::string read_as_json(std::string_view bytes) {
  std::string text;
  try {
    for (const Value& document : read_documents(bytes)) text += document.to_json().dump();
  } catch (const FileError& error) {
    return "line " + std::to_string(error.line()) + ": " + error.what();
  }
  return text;
}

TEST(Documents, ReadTheSameHoweverTheyWereSaved) {
  for (const std::string& saved :
       {"a: é"s,
        "\xef\xbb\xbf"
        "a: é\r\n"s,
        "# note\r---\ra: é\r...\r"s, "---\n---\na: é\n---\n"s,
        "\xff\xfe"
        "a\0:\0 \0\xe9\0"s,
        "\xfe\xff\0a\0:\0 \0\xe9"s, "{a: é,}"s, "\t{\n\t\"a\":\"\\u00e9\" // note\n}\n// end"s,
        "# note\n{\"a\": \"é\"}"s}) {
    EXPECT_EQ(read_as_json(saved), R"({"a":"é"})") << saved;
  }
}

TEST(Documents, MayBeSeveral) {
  for (const char* saved : {"a: 1\n---\nb: 2", "{\"a\":1}\n{\"b\":2}", "{\"a\":1}\n---\n{\"b\":2}",
                            "a: 1\n\xef\xbb\xbf---\nb: 2"}) {
    EXPECT_EQ(read_as_json(saved), R"({"a":1}{"b":2})") << saved;
  }
}

TEST(Documents, GivePlainScalarsTheMeaningThatKubectlDoes) {
  EXPECT_EQ(
      read_as_json("[no, 'no', !!str 1, 010, 0x1f, 1_000, 2.0, -.5, 1e3, 8Gi, 1.2.3, ~, nan]"),
      R"([false,"no","1",8,31,1000,2,-0.5,1000,"8Gi","1.2.3",null,"nan"])");
}

TEST(Documents, MergeWithTheirOwnKeysWinningAndThenTheEarlierSource) {
  EXPECT_EQ(read_as_json("- &p {a: 1, b: 1}\n- &q {b: 2, c: 2}\n- {a: 3, <<: [*p, *q], '<<': *q}"),
            R"([{"a":1,"b":1},{"b":2,"c":2},{"<<":{"b":2,"c":2},"a":3,"b":1,"c":2}])");
}

TEST(Documents, AreRefusedAtTheLineThatIsWrong) {
  for (const auto& [saved, expected] : std::vector<std::pair<std::string, std::string>>{
           {"a: 1\nb: 2\na: 3", "line 3: the key \"a\" is already at line 1"},
           {"{\"a\": 1,\n\"a\": 2}", "line 2: the key \"a\" is already at line 1"},
           {"{\"a\": 1\n\"b\": 2}", "line 2: this is not valid JSON"},
           {"{\"a\": 1e999}", "line 1: this is not valid JSON"},
           {"{\"a\": 1}\n{", "line 2: this is not valid JSON"},
           {"a: 1\nb: *c", "line 2: this is not valid YAML"},
           {"a: 1\nb: &b [*b]", "line 2: an alias cannot contain itself"},
           {"a: 1\nb: {{ value }}", "line 2: a key must be text"},
           {"a: 1\n<<: 2", "line 2: << takes a mapping"},
           {"a: 1\n# caf\xe9\n", "line 2: this is not UTF-8"},
           {"a\0:\0"s, "line 1: this is not UTF-8"},
           {"a:\n\tb: 1", "line 2: this is not valid YAML: illegal map value; indent with spaces"},
           {std::string(600'000, '['), "line 1: it has over 500000 values"},
           {",", "line 1: this is not valid YAML"},
           {std::string(999, '[') + std::string(999, ']'),
            "line 1: it is nested more than 100 deep"}}) {
    EXPECT_THAT(read_as_json(saved), StartsWith(expected));
  }
}

TEST(Documents, RefuseAliasBombs) {
  for (const std::string& seed : {"x"s, std::string(100'000, 'x')}) {
    std::string bomb = "- &a " + seed + "\n";
    for (char name = 'b'; name <= 'z'; ++name) {
      const std::string previous{'*', static_cast<char>(name - 1)};
      bomb += "- &"s + name + " [" + previous + ", " + previous + ", " + previous + "]\n";
    }
    EXPECT_THAT(read_as_json(bomb), HasSubstr("with its aliases expanded"));
  }
}

}  // namespace
}  // namespace kube
