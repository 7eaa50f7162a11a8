// The answers that a real API server cannot be made to give; live_test.cpp has the rest.
#include "controller/apiserver/api_cluster.hpp"

#include <gmock/gmock.h>

#include "api/limits.hpp"
#include "api/pod.hpp"
#include "tests/api/samples.hpp"
#include "tests/kube/support/fake_transport.hpp"

namespace taskworker::api::test {
namespace {

using kube::test::keep_in;

std::string status_body(const char* reason, const std::string& message) {
  return Json{{"kind", "Status"}, {"reason", reason}, {"message", message}}.dump();
}

struct ApiClusterTest : testing::Test {
  kube::test::FakeApi server;
  ApiCluster cluster{*server.client, {}};
  Pod pod = decode_pod(stored_pod());
  std::string pod_gone = status_body("NotFound", "pods \"" + pod.ref.name + "\" not found");
  std::string namesake = R"({"metadata": {"uid": "another", "resourceVersion": "30"}})";
  std::optional<kube::Result<Pod>> result;

  std::optional<kube::Result<Creation>> creation;

  RefusalKind refusal() {
    server.loop.advance();
    return std::get<Refusal>(std::exchange(creation, std::nullopt).value().value()).kind;
  }

  int error_code() {
    server.loop.advance();
    return std::exchange(result, std::nullopt).value().error().code;
  }
};

TEST_F(ApiClusterTest, OnlyTheApiServerCanSayThatAPodIsGone) {
  for (const auto& [status, body, code] : std::vector<std::tuple<int, std::string, int>>{
           {404, pod_gone, 404},
           {200, namesake, 404},
           {404, "<html>no route</html>", 503},
           {404, "", 503},
           {404, status_body("NotFound", "the server could not find the requested resource"), 503},
           {404, status_body("NotFound", "pods \"other\" not found"), 503},
           {200, "{}", 502},
       }) {
    const Handle read = cluster.read_pod(pod.ref, keep_in(result));
    server.last().answer(status, body);
    EXPECT_EQ(error_code(), code) << body;
  }
}

TEST_F(ApiClusterTest, ATemplateThatSlippedPastTheChecksFailsOnlyItsTask) {
  Task task = TaskBuilder().decode();
  TaskSpec work = *task.spec;
  work.pod_template = R"({"spec": {"schedulingGates": "x"}})";
  task.spec = std::make_shared<const TaskSpec>(work);
  const Handle create = cluster.create_pod(task, assignment_for(task), {}, keep_in(creation));
  EXPECT_EQ(refusal(), RefusalKind::Invalid);
}

TEST_F(ApiClusterTest, TellsARefusalThatMayPassFromOneThatCannot) {
  using enum RefusalKind;
  const Task task = TaskBuilder().decode();
  const std::string forbidden = R"(pods "p" is forbidden: )";
  const std::string quota = forbidden + "exceeded quota: q, requested: x=1, used: x=1, limited: ";
  for (const auto& [code, message, kind] : std::vector<std::tuple<int, std::string, RefusalKind>>{
           {422, R"(Pod "p" is invalid: spec.containers: Required value)", Invalid},
           {403, forbidden + R"(violates PodSecurity "baseline:latest")", Invalid},
           {403, forbidden + "maximum cpu usage per Container is 1, but limit is 4", Invalid},
           {403, forbidden + "failed quota: q: must specify limits.cpu for: worker", Invalid},
           {422, forbidden + "ValidatingAdmissionPolicy 'p' denied request: Pod is invalid",
            Denied},
           {400, R"(admission webhook "w" denied the request: violates PodSecurity)", Denied},
           {403, forbidden + "error looking up service account a/b", Denied},
           {403, quota + "pods=1", OverQuota},
           {403, quota + "count/pods=0", OverQuota},
           {403, quota + "count/pods=10", TooManyPods},
           {409, R"(pods "p" already exists)", NameTaken},
           {500, "Internal error occurred: failed calling webhook", Unanswered},
       }) {
    const Handle create = cluster.create_pod(task, assignment_for(task), {}, keep_in(creation));
    server.last().answer(code, status_body("Refused", message));
    EXPECT_EQ(refusal(), kind) << message;
  }
}

TEST_F(ApiClusterTest, AReadTellsWhyAWriteWasRefused) {
  const std::string same = stored_pod().dump();
  for (const auto& [refusal, status, body, code] :
       std::vector<std::tuple<int, int, std::string, int>>{
           {409, 200, namesake, 404},
           {422, 200, namesake, 404},
           {404, 404, pod_gone, 404},
           {409, 200, same, 409},
           {422, 200, same, 422},
           {404, 200, same, 503},
           {422, 500, "", 500},
       }) {
    const Handle write = cluster.patch_pod(pod, patch::LiftGate{}, keep_in(result));
    server.last().answer(refusal, status_body("Refused", "no"));
    ASSERT_EQ(server.last().request.method, "GET");
    server.last().answer(status, body);
    EXPECT_EQ(error_code(), code) << refusal << " then " << status;
  }
}

TEST_F(ApiClusterTest, DroppingTheHandleDropsThatReadToo) {
  Handle write = cluster.patch_pod(pod, patch::Release{}, keep_in(result));
  server.last().answer(409, "");
  kube::test::Sent& read = server.last();
  write = {};
  EXPECT_FALSE(read.open);
  EXPECT_FALSE(result);
}

TEST_F(ApiClusterTest, AHandleMayBeDroppedInsideItsReply) {
  Handle write;
  write = cluster.patch_pod(pod, patch::Release{}, [&](kube::Result<Pod> answer) {
    write = {};
    result = std::move(answer);
  });
  server.last().answer(409, "");
  server.last().answer(200, namesake);
  EXPECT_EQ(error_code(), 404);
}

TEST_F(ApiClusterTest, DeletesOnTheConditionsOfItsMode) {
  for (const auto& [mode, version, grace] : std::vector<std::tuple<DeleteMode, Json, Json>>{
           {DeleteMode::Graceful, nullptr, nullptr},
           {DeleteMode::IfUnchanged, "23", nullptr},
           {DeleteMode::Force, nullptr, 0},
       }) {
    const Handle write = cluster.delete_pod(pod, mode, keep_in(result));
    const Json options = parsed(server.last().request.body);
    EXPECT_EQ(member(options, "preconditions", "uid"), kPodUid);
    EXPECT_EQ(member(options, "preconditions", "resourceVersion"), version);
    EXPECT_EQ(member(options, "gracePeriodSeconds"), grace);
  }
}

TEST_F(ApiClusterTest, SendsNoPodForATaskWithAProblem) {
  const Task task = TaskBuilder().pod(R"({"hostPID": true})").decode();
  const Handle write = cluster.create_pod(task, *pod.assignment, {}, keep_in(creation));
  EXPECT_FALSE(creation);
  EXPECT_EQ(refusal(), RefusalKind::Invalid);
  EXPECT_TRUE(server.sent.empty());
}

TEST_F(ApiClusterTest, ClippedTextDoesNotLookUnwritten) {
  TaskBuilder stored;
  const TaskStatus status{.why = {"Long", std::string(2 * kMaxMessage, 'x')}};
  std::optional<kube::Result<Task>> written;
  const Handle write = cluster.write_status(stored.decode(), status, keep_in(written));
  const Json sent = parsed(server.last().request.body);
  EXPECT_FALSE(sent.contains("spec"));
  stored.json["status"] = sent["status"];
  server.last().answer(200, stored.json.dump());
  server.loop.advance();
  EXPECT_TRUE(written.value().value().status == status);
}

TEST_F(ApiClusterTest, SendsEventsAFewAtATimeAndDropsAFlood) {
  const Event event{.ref = pod.assignment->task,
                    .warning = true,
                    .what = {"Why", std::string(kMaxQuote + 1, 'x')}};
  for (std::size_t count = 0; count < 2 * ApiEvents::kMaxWaiting; ++count) cluster.record(event);
  const Json sent = parsed(server.last().request.body);
  EXPECT_EQ(sent["message"], std::string(kMaxQuote - 1, 'x') + "…");
  EXPECT_EQ(sent["involvedObject"]["uid"], kTaskUid);
  EXPECT_EQ(server.sent.size(), ApiEvents::kMaxInFlight);

  // NOLINTNEXTLINE(modernize-loop-convert): each answer sends another request.
  for (std::size_t answered = 0; answered < server.sent.size(); ++answered) {
    server.sent[answered].answer(403, "");
    server.loop.advance();
  }
  EXPECT_EQ(server.sent.size(), ApiEvents::kMaxInFlight + ApiEvents::kMaxWaiting);
}

TEST_F(ApiClusterTest, RationsOrdinaryEventsButNotWarnings) {
  const auto sent_of = [&](int count, bool warning) {
    const std::size_t before = server.sent.size();
    for (; count > 0; --count) {
      const std::size_t answered = server.sent.size();
      cluster.record({.ref = pod.assignment->task, .warning = warning, .what = {"Why", "so"}});
      server.loop.advance();
      if (server.sent.size() > answered) server.last().answer(201, "{}");
      server.loop.advance();
    }
    return server.sent.size() - before;
  };
  EXPECT_EQ(sent_of(100, false), ApiEvents::kOrdinaryBurst);
  EXPECT_EQ(sent_of(100, true), 100);
  server.loop.advance(3 * ApiEvents::kOrdinaryInterval);
  EXPECT_EQ(sent_of(100, false), 3);
}

TEST(TaskDecoder, ResolvesASpecAgainOnlyInANewGeneration) {
  TaskDecoder decode({});
  TaskBuilder stored;
  stored.json["metadata"]["generation"] = 1;
  const Task first = decode(stored.json);
  EXPECT_EQ(decode(stored.json).spec, first.spec);
  stored.json["metadata"]["generation"] = 2;
  stored.json["spec"]["retries"] = 7;
  EXPECT_EQ(decode(stored.json).spec->retries, 7);
}

}  // namespace
}  // namespace taskworker::api::test
