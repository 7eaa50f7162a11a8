#include "kube/client.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "kube/api_lease_store.hpp"
#include "tests/kube/support/fake_transport.hpp"
#include "tests/kube/support/scratch.hpp"

namespace kube::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

const Path kPod{"v1", "pods", "team", "web"};
const Path kPods{"v1", "pods", "team"};

TEST(Path, EscapesSegmentsAndQueries) {
  EXPECT_EQ(to_target({"v1", "nodes"}).value(), "/api/v1/nodes");
  EXPECT_EQ(to_target({"a.dev/v1", "things", "team", "x?y #%\xc3\xa9", "status"},
                      {{"labelSelector", "a in (b,c)&d=+"}, {"dryRun", "All"}})
                .value(),
            "/apis/a.dev/v1/namespaces/team/things/x%3Fy%20%23%25%C3%A9/status"
            "?labelSelector=a%20in%20%28b%2Cc%29%26d%3D%2B&dryRun=All");
}

class ClientTest : public testing::Test {
 protected:
  void create() { handle = api->client->create(kPods, Json::object(), keep_in(reply)); }

  std::optional<FakeApi> api{std::in_place};
  std::optional<Result<Json>> reply;
  Handle handle;
};

TEST_F(ClientTest, SendsEachVerb) {
  const auto describe = [this](Handle) {
    HttpRequest& request = api->last().request;
    return request.method + " " + request.headers["content-type"] + " " + request.body;
  };
  Client& client = *api->client;
  const Json body{{"a", 1}};
  EXPECT_EQ(describe(client.get(kPod, nullptr)), "GET  ");
  EXPECT_EQ(describe(client.create(kPods, body, nullptr)), R"(POST application/json {"a":1})");
  EXPECT_EQ(describe(client.merge_patch(kPod, body, nullptr)),
            R"(PATCH application/merge-patch+json {"a":1})");
  EXPECT_EQ(describe(client.remove(kPod, nullptr, nullptr)), "DELETE  ");
  EXPECT_EQ(describe(client.remove(kPod, body, nullptr, {{"dryRun", "All"}})),
            R"(DELETE application/json {"a":1,"dryRun":["All"]})");
  EXPECT_EQ(api->last().request.headers["authorization"], "Bearer secret");
}

TEST_F(ClientTest, RefusesNamesThatWouldReachSomethingElse) {
  for (const char* name : {"", ".", "..", "web/status"}) {
    reply.reset();
    handle = api->client->remove({"v1", "pods", "team", name}, nullptr, keep_in(reply));
    EXPECT_FALSE(reply);
    api->loop.advance();
    EXPECT_TRUE(reply.value().error().invalid()) << name;
  }
  EXPECT_TRUE(api->sent.empty());
}

TEST_F(ClientTest, ParsesAnswersAndStatuses) {
  create();
  api->last().answer(201, R"({"metadata":{"resourceVersion":"12"}})");
  EXPECT_EQ(version_of(reply->value()), 12U);
  create();
  api->last().answer(409, R"({"kind":"Status","reason":"AlreadyExists","message":"taken"})");
  EXPECT_TRUE(reply->error().conflict());
  EXPECT_EQ(reply->error().reason, "AlreadyExists");
  EXPECT_EQ(reply->error().message, "taken");
  create();
  api->last().answer(502, "bad\ngateway\n");
  EXPECT_EQ(reply->error().message, "HTTP 502: bad gateway");
  create();
  api->last().answer(200, "<html>");
  EXPECT_EQ(reply->error().reason, "BadAnswer");
}

TEST_F(ClientTest, NeverRepeatsAWriteThatMayHaveLanded) {
  create();
  api->last().disconnect();
  EXPECT_EQ(reply.value().error().code, 0);
  create();
  api->last().answer(503, "", {{"retry-after", "1"}});
  EXPECT_EQ(reply->error().code, 503);
  create();
  api->loop.advance(30s);
  EXPECT_EQ(reply->error().reason, "Timeout");
  EXPECT_FALSE(api->last().open);
  EXPECT_EQ(api->sent.size(), 3U);
  EXPECT_TRUE(api->loop.idle());
}

TEST_F(ClientTest, WaitsAsLongAsRetryAfterAsks) {
  create();
  api->last().answer(429, "slow down", {{"retry-after", "7"}});
  api->loop.advance(7s);
  EXPECT_EQ(api->sent.size(), 1U);
  api->loop.advance(1s);
  api->last().answer(201, "{}");
  EXPECT_TRUE(reply.value().ok());
}

TEST_F(ClientTest, ReportsA429ThatOutlastsTheTimeout) {
  create();
  api->last().answer(429, "", {{"retry-after", "31"}});
  EXPECT_EQ(reply.value().error().code, 429);
}

TEST_F(ClientTest, DroppedWriteFinishesAndDroppedReadDoesNot) {
  create();
  handle = api->client->get(kPod, keep_in(reply));
  api->loop.advance();
  handle = {};
  EXPECT_TRUE(api->sent.at(0).open);
  EXPECT_FALSE(api->sent.at(1).open);
  api->sent[0].answer(201, "{}");
  EXPECT_FALSE(reply);
}

TEST_F(ClientTest, MayBeDestroyedInsideAReply) {
  create();
  const Handle last = api->client->get(kPod, [this](const auto&) { api->client.reset(); });
  api->last().answer(200, "{}");
  EXPECT_FALSE(api->sent[0].open);
  EXPECT_FALSE(reply);
  EXPECT_TRUE(api->loop.idle());
}

TEST_F(ClientTest, BoundsRequestsInFlightButNotTheLeases) {
  api.emplace(User{}, ClientOptions{.max_in_flight = 2});
  for (int i = 0; i < 3; ++i) create();
  const Handle read = ApiLeaseStore(*api->client, "ops", "leader").read([](const auto&) {});
  EXPECT_THAT(api->last().request.target, HasSubstr("leases"));
  EXPECT_EQ(api->sent.size(), 3U);
  api->sent[1].answer(201, "{}");
  EXPECT_EQ(api->last().request.method, "POST");
}

TEST_F(ClientTest, FollowsARotatingTokenFile) {
  const Scratch scratch;
  api.emplace(User{.token_file = scratch.write("token", "one\n")});
  const auto shown = [this] { return api->last().request.headers["authorization"]; };
  create();
  EXPECT_EQ(shown(), "Bearer one");
  scratch.write("token", "two");
  api->last().answer(401, "");
  EXPECT_EQ(shown(), "Bearer two");
  scratch.write("token", "three");
  api->loop.advance(1min);
  create();
  EXPECT_EQ(shown(), "Bearer three");
  std::filesystem::remove(scratch.path() / "token");
  api->loop.advance(1min);
  create();
  EXPECT_EQ(shown(), "Bearer three");
}

TEST_F(ClientTest, ReportsA401WhenThereIsNoOtherCredential) {
  create();
  api->last().answer(401, "");
  api->loop.advance();
  EXPECT_EQ(reply.value().error().code, 401);
  EXPECT_EQ(api->sent.size(), 1U);
}

TEST_F(ClientTest, RefusesATokenWithALineBreak) {
  api.emplace(User{.token = "first\nsecond"});
  create();
  api->loop.advance();
  EXPECT_EQ(reply.value().error().reason, "Credentials");
  EXPECT_TRUE(api->sent.empty());
}

TEST(ApiLeaseStore, CreatesThenPatchesOneVersion) {
  FakeApi api;
  ApiLeaseStore store(*api.client, "ops", "leader");
  std::optional<Result<Lease>> reply;
  const Lease lease{0, "a", 4, 15s, WallTime{1'001ms}, WallTime{2'002ms}};
  Handle handle = store.write(lease, keep_in(reply));
  EXPECT_EQ(api.last().request.method, "POST");
  Json stored = Json::parse(api.last().request.body);
  stored["metadata"]["resourceVersion"] = "9";
  api.last().answer(201, stored.dump());
  EXPECT_EQ(stored["spec"]["leaseTransitions"], 4);
  EXPECT_EQ(reply.value().value().acquired_at, lease.acquired_at);

  handle = store.write(reply->value(), keep_in(reply));
  EXPECT_EQ(api.last().request.method, "PATCH");
  EXPECT_EQ(api.last().request.target, "/apis/coordination.k8s.io/v1/namespaces/ops/leases/leader");
  EXPECT_EQ(Json::parse(api.last().request.body), stored);

  handle = store.watch({});
  EXPECT_THAT(api.last().request.target, HasSubstr("fieldSelector=metadata.name%3Dleader"));
}

}  // namespace
}  // namespace kube::test
