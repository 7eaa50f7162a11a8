// What every Transport must do. It is linked with each in turn, and runs against a server with
// HTTP/2 and one without.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <deque>

#include "kube/transport.hpp"
#include "tests/kube/support/await.hpp"
#include "tests/kube/support/loopback_server.hpp"
#include "tests/kube/support/scratch.hpp"

namespace kube::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

struct Answer {
  int status = 0;
  HttpHeaders headers;
  std::string body;
  std::optional<Result<Done>> end;
  Handle handle;
};

void echo_request(Peer& peer) { peer.answer(200, peer.head + peer.body); }

void never_answer(Peer&) {}

void stream_until_closed(Peer& peer) {
  peer.begin_chunks();
  peer.chunk("first");
}

HttpRequest watch_request(std::string target = "/") {
  return {.method = "GET", .target = std::move(target), .streamed = true};
}

// The parameter says whether the server offers HTTP/2.
class TransportContract : public testing::TestWithParam<bool> {
 protected:
  static bool multiplexed() { return GetParam() && transport_name() == "curl"; }

  void serve(std::function<void(Peer&)> handler, LoopbackServer::Options options = {}) {
    if (options.identity == nullptr) options.identity = &identity;
    options.http2 = GetParam();
    server.emplace(options, std::move(handler));
    endpoint.server = "https://" + server->address();
    transport.reset();
  }

  Answer& send(HttpRequest request = {"GET", "/"}) {
    if (!transport) transport = make_transport(loop, endpoint);
    Answer& answer = answers.emplace_back();
    answer.handle =
        transport->send(std::move(request),
                        {.head =
                             [&answer](int status, const HttpHeaders& headers) {
                               answer.status = status;
                               answer.headers = headers;
                             },
                         .data =
                             [&answer](std::string_view bytes) {
                               EXPECT_TRUE(answer.status != 0 && !answer.end);
                               answer.body += bytes;
                             },
                         .end = [&answer](const Result<Done>& result) { answer.end = result; }});
    return answer;
  }

  Answer& finish(Answer& answer) {
    await(loop, [&] { return answer.end.has_value(); });
    return answer;
  }

  Answer& fetch(HttpRequest request = {"GET", "/"}) { return finish(send(std::move(request))); }

  std::string failure(HttpRequest request = {"GET", "/"}) {
    const Result<Done>& end = *fetch(std::move(request)).end;
    return end.ok() ? "" : end.error().message;
  }

  Identity ca{"ca", {}};
  Identity identity{"server", {.issuer = &ca, .alt_names = "IP:127.0.0.1,IP:::1,DNS:api.test"}};
  Endpoint endpoint{.ca_pem = ca.pem()};
  EventLoop loop;
  std::optional<LoopbackServer> server;
  std::unique_ptr<Transport> transport;
  std::deque<Answer> answers;
};

INSTANTIATE_TEST_SUITE_P(Server, TransportContract, testing::Bool(),
                         [](const auto& each) { return each.param ? "Http2" : "Http1"; });

TEST_P(TransportContract, CarriesARequestBelowThePrefix) {
  serve(echo_request);
  endpoint.server += "/prefix/";
  const std::string body(300'000, 'b');
  const Answer& answer = fetch({"PATCH", "/a%20b?c=%26%2B", {{"content-type", "x/y"}}, body});
  EXPECT_THAT(answer.body, StartsWith("patch /prefix/a%20b?c=%26%2b http/"));
  EXPECT_THAT(answer.body, testing::ContainsRegex("content-type: ?x/y\r\n"));
  EXPECT_TRUE(answer.body.ends_with("\r\n\r\n" + body));
}

TEST_P(TransportContract, ReportsAnyStatusAndFollowsNoRedirect) {
  serve(
      [](Peer& peer) { peer.answer(302, "", {{"Location", "/elsewhere"}, {"Retry-After", "3"}}); });
  Answer& answer = fetch();
  EXPECT_EQ(answer.status, 302);
  EXPECT_EQ(answer.headers["retry-after"], "3");
  EXPECT_TRUE(answer.end->ok());
  EXPECT_EQ(server->requests, 1);
}

TEST_P(TransportContract, SpeaksPlainHttp) {
  server.emplace(LoopbackServer::Options{}, echo_request);
  endpoint.server = "http://" + server->address();
  EXPECT_EQ(fetch({"DELETE", "/"}).status, 200);
}

TEST_P(TransportContract, ReachesAnIpv6Address) {
  try {
    serve(echo_request, {.ipv6 = true});
  } catch (const std::system_error&) {
    GTEST_SKIP() << "this machine has no IPv6 loopback";
  }
  EXPECT_EQ(failure(), "");
  EXPECT_THAT(answers.back().body, HasSubstr(server->address()));
}

TEST_P(TransportContract, TunnelsThroughAProxy) {
  serve([](Peer& peer) { peer.answer(200, peer.server_name); }, {.behind_proxy = true});
  endpoint.server = "https://api.test:6443";
  endpoint.proxy_url = "http://me:p%40ss@" + server->address();
  EXPECT_EQ(fetch().body, "api.test");
  EXPECT_EQ(fetch().body, "api.test");
  EXPECT_THAT(server->connect_request(), StartsWith("connect api.test:6443 "));
  EXPECT_THAT(server->connect_request(), HasSubstr("basic bwu6cebzcw=="));
}

TEST_P(TransportContract, TakesNoProxyFromTheEnvironment) {
  const LoopbackServer proxy({}, [](Peer& peer) { peer.answer(502, ""); });
  const ScopedVariable for_https("https_proxy", "http://" + proxy.address());
  const ScopedVariable for_all("ALL_PROXY", "http://" + proxy.address());
  const ScopedVariable exempt("no_proxy", "elsewhere.test");
  serve(echo_request);
  EXPECT_EQ(fetch().status, 200);
  EXPECT_EQ(proxy.connections, 0);
}

TEST_P(TransportContract, KeepsToItsProxyWhateverTheEnvironmentSays) {
  const LoopbackServer proxy({}, [](Peer& peer) { peer.answer(403, ""); });
  const ScopedVariable exempt("no_proxy", "*");
  serve(echo_request);
  endpoint.proxy_url = "http://" + proxy.address();
  EXPECT_NE(failure(), "");
  EXPECT_EQ(answers.back().status, 0) << "the proxy's refusal is not the server's answer";
  EXPECT_EQ(proxy.requests, 1);
  EXPECT_EQ(server->connections, 0);
}

TEST_P(TransportContract, KeepsConnectionsAlive) {
  serve(echo_request);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(failure({"POST", "/", {}, "{}"}), "");
  EXPECT_LE(server->connections, 2);
}

TEST_P(TransportContract, RunsRequestsConcurrently) {
  serve(never_answer);
  for (int i = 0; i < 8; ++i) send({"POST", "/", {}, "{}"});
  await(loop, [this] { return server->requests == 8; });
  EXPECT_EQ(server->connections, multiplexed() ? 1 : 8);
}

TEST_P(TransportContract, KeepsConcurrentAnswersApart) {
  serve([](Peer& peer) { peer.answer(200, peer.body); });
  const auto body = [](int i) { return std::string(1 + i * 3'000, static_cast<char>('A' + i)); };
  for (int round = 0; round < 3; ++round) {
    answers.clear();
    for (int i = 0; i < 32; ++i) send({"PUT", "/", {}, body(i)});
    for (int i = 0; i < 32; ++i) EXPECT_TRUE(finish(answers[i]).body == body(i)) << i;
  }
}

TEST_P(TransportContract, RefusesAnotherAuthorityEvenIfTheSystemTrustsIt) {
  const Scratch scratch;
  const ScopedVariable system_trust("SSL_CERT_FILE", scratch.write("system.pem", ca.pem()));
  serve(echo_request);
  endpoint.ca_pem = Identity("other", {}).pem();
  EXPECT_THAT(failure(), HasSubstr("certificate-authority"));
  EXPECT_EQ(server->requests, 0);
  transport.reset();
  endpoint.ca_pem.clear();
  EXPECT_EQ(failure(), "");
}

TEST_P(TransportContract, FollowsARotatedAuthority) {
  const Scratch scratch;
  serve(echo_request);
  endpoint.ca_pem = Identity("former", {}).pem();
  endpoint.ca_file = scratch.write("ca.crt", endpoint.ca_pem);
  EXPECT_THAT(failure(), HasSubstr("certificate-authority"));
  scratch.write("ca.crt", ca.pem());
  EXPECT_EQ(failure(), "");
}

TEST_P(TransportContract, RefusesAnExpiredCertificate) {
  const Identity old("old", {.issuer = &ca, .alt_names = "IP:127.0.0.1", .seconds_left = -60});
  serve(echo_request, {.identity = &old});
  EXPECT_THAT(failure(), HasSubstr("expired"));
}

TEST_P(TransportContract, ChecksTheHostOrTheGivenName) {
  const Identity named("127.0.0.1", {.issuer = &ca, .alt_names = "DNS:inner.test"});
  serve([](Peer& peer) { peer.answer(200, peer.server_name); }, {.identity = &named});
  for (const char* name : {"", "outer.test"}) {
    endpoint.tls_server_name = name;
    EXPECT_THAT(failure(), HasSubstr("tls-server-name"));
    transport.reset();
  }
  EXPECT_EQ(server->requests, 0);
  endpoint.tls_server_name = "inner.test";
  EXPECT_EQ(fetch().body, "inner.test");
}

TEST_P(TransportContract, SkipsVerificationOnlyWhenAsked) {
  const Identity stranger("stranger", {});
  serve(echo_request, {.identity = &stranger});
  EXPECT_NE(failure(), "");
  transport.reset();
  endpoint.insecure_skip_tls_verify = true;
  EXPECT_EQ(failure(), "");
}

TEST_P(TransportContract, ShowsEachRequestsOwnCertificate) {
  serve([](Peer& peer) { peer.answer(200, peer.client_name); }, {.client_authority = &ca});
  EXPECT_NE(failure(), "");
  const Identity rsa("rsa", {.issuer = &ca, .rsa = true});
  EXPECT_EQ(fetch({"GET", "/", {}, "", rsa.pair()}).body, "/CN=rsa");
  const Identity middle("middle", {.issuer = &ca, .authority = true});
  const Identity ec("ec", {.issuer = &middle});
  EXPECT_EQ(fetch({"GET", "/", {}, "", {{ec.pem() + middle.pem(), ec.key_pem()}}}).body, "/CN=ec");
  EXPECT_THAT(failure({"GET", "/", {}, "", {{ec.pem(), rsa.key_pem()}}}), HasSubstr("key"));
}

TEST_P(TransportContract, JoinsSplitAndLargeChunks) {
  const std::string large(5'000'000, 'x');
  serve([large](Peer& peer) {
    peer.byte_by_byte = true;
    peer.begin_chunks();
    peer.chunk("abc");
    peer.byte_by_byte = false;
    peer.chunk(large);
    peer.chunk("");
  });
  for (const HttpRequest& request : {watch_request(), HttpRequest{"GET", "/"}}) {
    const Answer& answer = fetch(request);
    EXPECT_TRUE(answer.end->ok());
    EXPECT_TRUE(answer.body == "abc" + large);
  }
}

// No later byte may be needed to shake loose the end of an event.
TEST_P(TransportContract, DeliversAllThatHasArrivedOnOpenStreams) {
  const std::string event(200'000, 'e');
  serve([event](Peer& peer) {
    peer.begin_chunks();
    peer.chunk(event);
  });
  for (int i = 0; i < 8; ++i) send(watch_request());
  for (const Answer& answer : answers) {
    await(loop, [&] { return answer.body.size() == event.size(); });
    EXPECT_FALSE(answer.end);
  }
}

TEST_P(TransportContract, StreamsUntilDropped) {
  serve(stream_until_closed);
  Answer& answer = send(watch_request());
  await(loop, [&] { return answer.body == "first"; });
  answer.handle = {};
  await(loop, [this] { return server->closed == 1; });
  EXPECT_FALSE(answer.end);
}

TEST_P(TransportContract, DroppingOneRequestSparesTheOthers) {
  serve(
      [](Peer& peer) { peer.head.starts_with("get /drop") ? void() : stream_until_closed(peer); });
  Answer& dropped = send(watch_request("/drop"));
  await(loop, [this] { return server->requests == 1; });
  const Answer& kept = send(watch_request());
  dropped.handle = {};
  await(loop, [&] { return kept.body == "first"; });
  EXPECT_FALSE(kept.end);
}

TEST_P(TransportContract, AReceiverMayDropItsOwnRequest) {
  serve(echo_request);
  transport = make_transport(loop, endpoint);
  Handle handle;
  handle = transport->send({"GET", "/"}, {.head = [&](int, const HttpHeaders&) { handle = {}; },
                                          .data = [](std::string_view) { ADD_FAILURE(); },
                                          .end = [](const Result<Done>&) { ADD_FAILURE(); }});
  await(loop, [&] { return !handle; });
  EXPECT_EQ(fetch().status, 200);
}

void fall_silent_if_asked(Peer& peer) {
  peer.head.starts_with("get /silence") ? peer.fall_silent() : echo_request(peer);
}

TEST_P(TransportContract, LeavesTheConnectionOfAnAbandonedRequest) {
  serve(fall_silent_if_asked);
  for (const bool streamed : {false, true}) {
    const int before = server->requests;
    Answer& lost = send({.method = "GET", .target = "/silence", .streamed = streamed});
    await(loop, [&] { return server->requests > before; });
    lost.handle = {};
    EXPECT_EQ(fetch({.method = "GET", .target = "/", .streamed = streamed}).status, 200);
  }
}

TEST_P(TransportContract, GetsPastASilentConnectionThatNobodyAbandons) {
  serve(fall_silent_if_asked);
  send({"GET", "/silence"});
  await(loop, [this] { return server->requests == 1; });
  const auto answered = [](const Answer& answer) { return answer.status == 200; };
  for (int tries = 0; tries < 90 && std::ranges::none_of(answers, answered); ++tries) {
    send();
    const Handle pause = loop.after(Duration{250}, [this] { loop.stop(); });
    loop.run();
  }
  EXPECT_TRUE(std::ranges::any_of(answers, answered));
}

// An API server that is shutting down or shedding load does this.
TEST_P(TransportContract, LeavesAConnectionThatTakesNoMoreRequests) {
  serve([](Peer& peer) {
    if (!peer.head.starts_with("get")) return echo_request(peer);
    peer.go_away();
    stream_until_closed(peer);
  });
  const Answer& last = send(watch_request());
  await(loop, [&] { return last.body == "first"; });
  EXPECT_EQ(failure({.method = "POST", .target = "/", .body = "{}", .streamed = true}), "");
  EXPECT_EQ(server->requests, 2);
  EXPECT_FALSE(last.end);
}

TEST_P(TransportContract, EndsEveryStreamOfABrokenConnection) {
  serve(stream_until_closed);
  for (int i = 0; i < 4; ++i) send(watch_request());
  for (const Answer& answer : answers) await(loop, [&] { return answer.body == "first"; });
  server->drop_connections();
  for (Answer& answer : answers) EXPECT_FALSE(finish(answer).end->ok());
  const Answer& next = send(watch_request());
  await(loop, [&] { return next.body == "first"; });
}

TEST_P(TransportContract, AbandonsAServerThatNeverAnswers) {
  serve(never_answer);
  send().handle = {};
  Answer& answer = send({"POST", "/", {}, "{}"});
  await(loop, [this] { return server->requests > 0; });
  transport.reset();
  await(loop, [this] { return server->closed == server->connections; });
  EXPECT_FALSE(answer.end);
}

TEST_P(TransportContract, TransportAndLoopMayGoWithRequestsInFlight) {
  serve(stream_until_closed);
  std::vector<Handle> handles;
  for (int i = 0; i < 10; ++i) {
    EventLoop brief;
    const auto doomed = make_transport(brief, endpoint);
    handles.push_back(doomed->send({"GET", "/"}, {[](int, auto&) {}, [](auto) {}, [](auto) {}}));
    const Handle end = brief.after(Duration{i}, [&brief] { brief.stop(); });
    brief.run();
  }
  EXPECT_NO_THROW(await(loop, [this] { return server->closed == server->connections; }));
}

const std::array<std::function<void(Peer&)>, 2> breakages{&Peer::hang_up, &Peer::give_up};

TEST_P(TransportContract, ReportsAStreamThatIsCutShort) {
  for (const auto& breakage : breakages) {
    serve([breakage](Peer& peer) {
      stream_until_closed(peer);
      breakage(peer);
    });
    EXPECT_THAT(failure(watch_request()), HasSubstr(server->address()));
  }
}

TEST_P(TransportContract, ReportsABodyShorterThanItsLength) {
  server.emplace(LoopbackServer::Options{}, [](Peer& peer) {
    peer.send("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc");
    peer.hang_up();
  });
  endpoint.server = "http://" + server->address();
  EXPECT_THAT(failure(), HasSubstr("broke during the answer"));
}

TEST_P(TransportContract, NeverRepeatsAWriteThatGotNoAnswer) {
  for (const auto& breakage : breakages) {
    serve([breakage](Peer& peer) {
      peer.head.starts_with("get") ? echo_request(peer) : breakage(peer);
    });
    for (const HttpRequest& write :
         {HttpRequest{"POST", "/", {}, "{}"}, HttpRequest{"DELETE", "/"}}) {
      fetch();  // The libraries repeat only on a connection that was used before.
      const int before = server->requests;
      EXPECT_THAT(failure(write), HasSubstr("broke before the answer"));
      EXPECT_EQ(server->requests, before + 1);
    }
  }
}

TEST_P(TransportContract, ReplacesAConnectionThatClosedWhileIdle) {
  serve(echo_request);
  fetch();
  server->drop_connections();
  await(loop, [this] { return server->closed == 1; });
  EXPECT_EQ(failure({"POST", "/", {}, "{}"}), "");
}

TEST_P(TransportContract, RefusesWhatIsNoUrl) {
  for (const char* url : {"", "api.test", "ftp://api.test", "https://[::1"}) {
    EXPECT_THROW(make_transport(loop, {.server = url}), ConfigError) << url;
  }
  EXPECT_THROW(make_transport(loop, {.server = "https://api.test", .proxy_url = "socks5://a.test"}),
               ConfigError);
}

}  // namespace
}  // namespace kube::test
