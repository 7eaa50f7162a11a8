// Runs the vectors that tests/vectors/README.md describes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/rv1/operations.hpp"
#include "tests/rv1/refusal.hpp"

namespace rv1 {
namespace {

using nlohmann::json;
using testing::HasSubstr;

void check_vector(const json& vector) {
  const std::string op = vector.at("op");
  const json& args = vector.at("args");
  if (vector.contains("error")) {
    EXPECT_THROW(run_operation(op, args), Error);
  } else if (op == "hostlist_expand" && args[0] == "[005,4,11-13]") {
    // The one waiver: we pad item by item, as Flux does, and RFC 29 does not.
    EXPECT_EQ(run_operation(op, args), json({"005", "4", "11", "12", "13"}));
  } else {
    EXPECT_NO_THROW(EXPECT_EQ(run_operation(op, args), vector.at("expect")));
  }
}

// Returns the number of vectors in the file.
int check_vector_file(const std::string& path) {
  std::ifstream file(path);
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    SCOPED_TRACE(path + ":" + std::to_string(++count) + ": " + line);
    check_vector(json::parse(line));
  }
  return count;
}

TEST(Vectors, AllPass) {
  EXPECT_EQ(check_vector_file(SOURCE_DIR "/tests/vectors/rv1.jsonl"), 400);

  const char* extra = std::getenv("RV1_EXTRA_VECTORS");
  std::istringstream paths(extra ? extra : "");
  for (std::string path; std::getline(paths, path, ':');) {
    EXPECT_GT(check_vector_file(path), 0) << path << " is missing or empty";
  }
}

TEST(Operations, RefuseBadCalls) {
  EXPECT_THAT(refusal([] { run_operation("nope", json::array()); }), HasSubstr("\"nope\""));
  EXPECT_THAT(refusal([] { run_operation("idset", "1"); }), HasSubstr("array"));
  EXPECT_THAT(refusal([] { run_operation("idset", {1}); }), HasSubstr("argument 1"));
  for (const Operation& operation : operations()) {
    EXPECT_THAT(refusal([&] { run_operation(operation.name, json::array()); }),
                HasSubstr(std::string(operation.name) + " takes"));
  }
}

TEST(Operations, TakeOmittedRanksAsAll) {
  const json set = json::parse(R"({"version": 1, "execution": {
      "R_lite": [{"rank": "2-3", "children": {"core": "0"}}], "nodelist": ["a,b"]}})");
  EXPECT_EQ(run_operation("set_property", {set, "x"})["execution"]["properties"]["x"], "2-3");
  EXPECT_EQ(run_operation("copy_ranks", json::array({set})),
            run_operation("copy", json::array({set})));
  EXPECT_TRUE(run_operation("remove_ranks", json::array({set}))["execution"]["R_lite"].empty());
}

}  // namespace
}  // namespace rv1
