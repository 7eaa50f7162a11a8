// What every Transport must do. It knows only `make_transport`, so it tests the one in this build.

#include <gmock/gmock.h>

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

void stream_until_closed(Peer& peer) {
  peer.begin_chunks();
  peer.chunk("first");
  peer.read_request();
}

class TransportContract : public testing::Test {
 protected:
  void serve(std::function<void(Peer&)> handler, LoopbackServer::Options options = {}) {
    if (options.identity == nullptr) options.identity = &identity;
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

TEST_F(TransportContract, CarriesARequestBelowThePrefix) {
  serve(echo_request);
  endpoint.server += "/prefix/";
  const std::string body(300'000, 'b');
  const Answer& answer = fetch({"PATCH", "/a%20b?c=%26%2B", {{"content-type", "x/y"}}, body});
  EXPECT_THAT(answer.body, StartsWith("patch /prefix/a%20b?c=%26%2b http/1.1\r\n"));
  EXPECT_THAT(answer.body, testing::ContainsRegex("content-type: ?x/y\r\n"));
  EXPECT_TRUE(answer.body.ends_with("\r\n\r\n" + body));
}

TEST_F(TransportContract, ReportsAnyStatusAndFollowsNoRedirect) {
  serve([](Peer& peer) { peer.answer(302, "", "Location: /elsewhere\r\nRetry-After: 3\r\n"); });
  Answer& answer = fetch();
  EXPECT_EQ(answer.status, 302);
  EXPECT_EQ(answer.headers["retry-after"], "3");
  EXPECT_TRUE(answer.end->ok());
  EXPECT_EQ(server->requests, 1);
}

TEST_F(TransportContract, SpeaksPlainHttp) {
  server.emplace(LoopbackServer::Options{}, echo_request);
  endpoint.server = "http://" + server->address();
  EXPECT_EQ(fetch({"DELETE", "/"}).status, 200);
}

TEST_F(TransportContract, ReachesAnIpv6Address) {
  try {
    serve(echo_request, {.ipv6 = true});
  } catch (const std::system_error&) {
    GTEST_SKIP() << "this machine has no IPv6 loopback";
  }
  EXPECT_EQ(failure(), "");
  EXPECT_THAT(answers.back().body, HasSubstr(server->address()));
}

TEST_F(TransportContract, TunnelsThroughAProxy) {
  serve([](Peer& peer) { peer.answer(200, peer.server_name); }, {.behind_proxy = true});
  endpoint.server = "https://api.test:6443";
  endpoint.proxy_url = "http://me:p%40ss@" + server->address();
  EXPECT_EQ(fetch().body, "api.test");
  EXPECT_EQ(fetch().body, "api.test");
  EXPECT_THAT(server->connect_request(), StartsWith("connect api.test:6443 "));
  EXPECT_THAT(server->connect_request(), HasSubstr("basic bwu6cebzcw=="));
}

TEST_F(TransportContract, KeepsConnectionsAlive) {
  serve(echo_request);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(failure({"POST", "/", {}, "{}"}), "");
  EXPECT_LE(server->connections, 2);
}

TEST_F(TransportContract, RunsRequestsConcurrently) {
  serve([](Peer& peer) { peer.read_request(); });
  for (int i = 0; i < 8; ++i) send({"POST", "/", {}, "{}"});
  EXPECT_NO_THROW(await(loop, [this] { return server->requests == 8; }));
}

TEST_F(TransportContract, RefusesAnotherAuthorityEvenIfTheSystemTrustsIt) {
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

TEST_F(TransportContract, RefusesAnExpiredCertificate) {
  const Identity old("old", {.issuer = &ca, .alt_names = "IP:127.0.0.1", .seconds_left = -60});
  serve(echo_request, {.identity = &old});
  EXPECT_THAT(failure(), HasSubstr("expired"));
}

TEST_F(TransportContract, ChecksTheHostOrTheGivenName) {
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

TEST_F(TransportContract, SkipsVerificationOnlyWhenAsked) {
  const Identity stranger("stranger", {});
  serve(echo_request, {.identity = &stranger});
  EXPECT_NE(failure(), "");
  transport.reset();
  endpoint.insecure_skip_tls_verify = true;
  EXPECT_EQ(failure(), "");
}

TEST_F(TransportContract, ShowsEachRequestsOwnCertificate) {
  serve([](Peer& peer) { peer.answer(200, peer.client_name); }, {.client_authority = &ca});
  EXPECT_NE(failure(), "");
  const Identity rsa("rsa", {.issuer = &ca, .rsa = true});
  EXPECT_EQ(fetch({"GET", "/", {}, "", rsa.pair()}).body, "/CN=rsa");
  const Identity middle("middle", {.issuer = &ca, .authority = true});
  const Identity ec("ec", {.issuer = &middle});
  EXPECT_EQ(fetch({"GET", "/", {}, "", {{ec.pem() + middle.pem(), ec.key_pem()}}}).body, "/CN=ec");
  EXPECT_THAT(failure({"GET", "/", {}, "", {{ec.pem(), rsa.key_pem()}}}), HasSubstr("key"));
}

TEST_F(TransportContract, JoinsSplitAndLargeChunks) {
  const std::string large(5'000'000, 'x');
  serve([large](Peer& peer) {
    peer.begin_chunks();
    for (const char& byte : std::string("3\r\nabc\r\n")) peer.send({&byte, 1});
    peer.chunk(large);
    peer.chunk("");
  });
  const Answer& answer = fetch();
  EXPECT_TRUE(answer.end->ok());
  EXPECT_TRUE(answer.body == "abc" + large);
}

TEST_F(TransportContract, StreamsUntilDropped) {
  serve(stream_until_closed);
  Answer& answer = send();
  await(loop, [&] { return answer.body == "first"; });
  answer.handle = {};
  await(loop, [this] { return server->closed == 1; });
  EXPECT_FALSE(answer.end);
}

TEST_F(TransportContract, AbandonsAServerThatNeverAnswers) {
  serve([](Peer& peer) { peer.read_request(); });
  send().handle = {};
  Answer& answer = send({"POST", "/", {}, "{}"});
  await(loop, [this] { return server->requests > 0; });
  transport.reset();
  await(loop, [this] { return server->closed == server->connections; });
  EXPECT_FALSE(answer.end);
}

TEST_F(TransportContract, TransportAndLoopMayGoWithRequestsInFlight) {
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

TEST_F(TransportContract, ReportsAnAnswerThatIsCutShort) {
  for (const char* start : {"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc",
                            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n"}) {
    serve([start](Peer& peer) {
      peer.send(start);
      peer.hang_up();
    });
    EXPECT_THAT(failure(), HasSubstr(server->address()));
  }
}

TEST_F(TransportContract, NeverRepeatsAWriteThatGotNoAnswer) {
  serve([](Peer& peer) { peer.head.starts_with("get") ? echo_request(peer) : peer.hang_up(); });
  for (const HttpRequest& write :
       {HttpRequest{"POST", "/", {}, "{}"}, HttpRequest{"DELETE", "/"}}) {
    fetch();
    const int before = server->requests;
    EXPECT_THAT(failure(write), HasSubstr("broke before the answer"));
    EXPECT_EQ(server->requests, before + 1);
  }
}

TEST_F(TransportContract, ReplacesAConnectionThatClosedWhileIdle) {
  serve(echo_request);
  fetch();
  server->drop_connections();
  await(loop, [this] { return server->closed == 1; });
  EXPECT_EQ(failure({"POST", "/", {}, "{}"}), "");
}

TEST_F(TransportContract, RefusesWhatIsNoUrl) {
  for (const char* url : {"", "api.test", "ftp://api.test", "https://[::1"}) {
    EXPECT_THROW(make_transport(loop, {.server = url}), ConfigError) << url;
  }
}

}  // namespace
}  // namespace kube::test
