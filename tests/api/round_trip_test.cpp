// What we write must fit the schemas in crds/ and read back the same.
#include <gmock/gmock.h>
#include <yaml-cpp/yaml.h>

#include "api/assignment.hpp"
#include "api/fence.hpp"
#include "api/node_report.hpp"
#include "api/status.hpp"
#include "api/text.hpp"
#include "tests/api/arbitrary.hpp"
#include "tests/api/samples.hpp"

namespace taskworker::api::test {
namespace {

using Complaints = std::vector<std::string>;

YAML::Node load_schema(const std::string& plural) {
  const YAML::Node crd = YAML::LoadFile(SOURCE_DIR "/crds/" + plural + ".yaml");
  return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
}

bool scalar_fits(const Json& value, const YAML::Node& schema) {
  const auto type = schema["type"].as<std::string>();
  if (value.is_boolean()) return type == "boolean";
  if (value.is_number_integer()) {
    return type == "integer" && as_integer(value) >= schema["minimum"].as<std::int64_t>() &&
           as_integer(value) <= schema["maximum"].as<std::int64_t>(INT64_MAX);
  }
  if (!value.is_string() || type != "string") return false;
  if (schema["format"]) return as_time(value).has_value();
  if (schema["enum"]) {
    return std::ranges::count(schema["enum"].as<std::vector<std::string>>(), as_text(value)) == 1;
  }
  return clip(as_text(value), schema["maxLength"].as<std::size_t>(SIZE_MAX)) == as_text(value);
}

// The paths that the API server would prune or refuse.
Complaints misfits(const Json& value, const YAML::Node& schema, const std::string& path = "") {
  if (!schema) return {path + " is not declared"};
  if (schema["x-kubernetes-preserve-unknown-fields"] || path == ".metadata") return {};
  if (value.is_primitive()) return scalar_fits(value, schema) ? Complaints{} : Complaints{path};

  Complaints complaints;
  for (const auto& key : schema["required"].as<std::vector<std::string>>(Complaints{})) {
    if (!value.contains(key)) complaints.push_back(path + "." + key + " is missing");
  }
  for (auto entry = value.begin(); entry != value.end(); ++entry) {
    const Complaints inner = value.is_array() ? misfits(*entry, schema["items"], path + "[]")
                                              : misfits(*entry, schema["properties"][entry.key()],
                                                        path + "." + entry.key());
    complaints.insert(complaints.end(), inner.begin(), inner.end());
  }
  return complaints;
}

void find_vague_fields(const YAML::Node& schema, const std::string& path, Complaints& vague) {
  const auto type = schema["type"].as<std::string>("");
  const bool unlimited =
      (type == "string" && !schema["maxLength"] && !schema["enum"] && !schema["format"]) ||
      (type == "array" && !schema["maxItems"]) ||
      ((type == "integer" || type == "number") && !schema["maximum"] && !schema["format"]);
  if (unlimited || (!schema["description"] && !path.ends_with("[]"))) vague.push_back(path);

  for (const auto& field : schema["properties"]) {
    find_vague_fields(field.second, path + "." + field.first.as<std::string>(), vague);
  }
  for (const char* inner : {"items", "additionalProperties"}) {
    if (schema[inner]) find_vague_fields(schema[inner], path + "[]", vague);
  }
}

TEST(Schemas, DescribeAndLimitEveryField) {
  for (const char* plural : {"taskworkers", "attestations", "tombstones", "nodeinventories",
                             "gpushares", "nodereports"}) {
    Complaints vague;
    find_vague_fields(load_schema(plural), "", vague);
    std::erase(vague, ".metadata.name");  // The API server allows no description there.
    EXPECT_THAT(vague, testing::ElementsAre(".apiVersion", ".kind", ".metadata")) << plural;
  }
}

TEST(Schemas, WouldCatchAnUndeclaredKey) {
  EXPECT_THAT(misfits(parsed(R"({"attempts": [{"number": -1, "podUid": "x"}]})"),
                      load_schema("taskworkers")["properties"]["status"]),
              testing::ElementsAre(".attempts[].podUID is missing", ".attempts[].number",
                                   ".attempts[].podUid is not declared"));
}

TEST(RoundTrip, Status) {
  const YAML::Node schema = load_schema("taskworkers")["properties"]["status"];
  EXPECT_TRUE(always([&] {
    const TaskStatus status = any_status();
    const Json stored = parsed(encode_status(status).dump());
    RC_ASSERT(misfits(stored, schema) == Complaints{});
    RC_ASSERT(decode_status(stored) == status);
  }));
}

TEST(RoundTrip, AssignmentAndTombstone) {
  const YAML::Node schema = load_schema("tombstones");
  EXPECT_TRUE(always([&] {
    Tombstone written{5, {"team", "pod", Uid(kPodUid)}, any_assignment(), maybe(any_machine)};
    const std::string annotation = encode_assignment(written.assignment).dump();
    RC_ASSERT(parse_assignment(annotation, "team") == written.assignment);

    if (below(4) == 0) written.assignment = {.task = {.ns = "team"}};  // Of a damaged pod.
    const Json stored = parsed(encode_tombstone(written).dump());
    const Tombstone read = decode_tombstone(stored);
    RC_ASSERT(misfits(stored, schema) == Complaints{});
    RC_ASSERT(read.version == written.version && read.pod == written.pod);
    RC_ASSERT(read.assignment == written.assignment && read.last_boot == written.last_boot);
  }));
}

TEST(RoundTrip, NodeReport) {
  const YAML::Node schema = load_schema("nodereports")["properties"]["status"];
  EXPECT_TRUE(always([&] {
    const NodeReport report = any_node_report();
    Json stored = parsed(encode_node_report(report).dump());
    RC_ASSERT(misfits(stored["status"], schema) == Complaints{});
    RC_ASSERT(decode_node_report(stored) == report);
    stored["status"]["protocol"] = 2;
    RC_ASSERT(decode_node_report(stored) == NodeReport{report.name});
  }));
}

TEST(RoundTrip, Attestation) {
  const YAML::Node schema = load_schema("attestations");
  EXPECT_TRUE(always([&] {
    const Attestation written{
        "n1-off",
        Uid("uid"),
        5,
        Uid(kPodUid),
        "because " + any_text(1000),
        {any_enum<Attestation::State>(), any_explanation(), any_text(317), any_text(kMaxName)}};
    Json stored = encode_attestation(written);
    stored.merge_patch(status_update(written, written.status));
    const Attestation read = decode_attestation(stored);
    RC_ASSERT(misfits(stored, schema) == Complaints{});
    RC_ASSERT(read.name == written.name && read.uid == written.uid && read.version == 5U);
    RC_ASSERT(read.attempt == written.attempt && read.reason == written.reason);
    RC_ASSERT(read.status == written.status);
  }));
}

TEST(StatusCodec, WritesTheGrantAsRv1) {
  const Grant grant = assignment_for(TaskBuilder().decode()).grant;
  const Json status = encode_status({.allocation = Allocation{grant, Time(Seconds(1000))}});
  EXPECT_EQ(status["allocation"]["R"], parsed(R"({"version": 1, "execution": {
      "R_lite": [{"rank": "3", "children": {"core": "4-7", "gpu": "0,2"}}],
      "nodelist": ["n1"], "starttime": 1000, "expiration": 0}})"));
}

TEST(StatusCodec, RepairsTextThatTheServerWouldRefuse) {
  const Json status = encode_status({.why = {"Bad\xff", std::string(kMaxMessage + 1, 'x')}});
  EXPECT_EQ(decode_status(parsed(status.dump())).why,
            (Explanation{"Bad\uFFFD", std::string(kMaxMessage - 1, 'x') + "…"}));
}

TEST(StatusCodec, KeepsWhatMattersOfALaterVersionsStatus) {
  const TaskStatus status = decode_status(parsed(R"({
      "conditions": [{"type": "Future", "status": "True"}, {"type": "Settled", "status": "True"}],
      "attempts": [{"stop": {"reason": "Preempted"}, "evidence": {"kind": "Oracle"}}]})"));
  ASSERT_EQ(status.conditions.size(), 1U);
  EXPECT_EQ(status.conditions[0].type, Condition::Type::Settled);
  EXPECT_TRUE(status.attempts.at(0).stop && status.attempts.at(0).evidence);
}

}  // namespace
}  // namespace taskworker::api::test
