#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>

#include "kube/credentials.hpp"
#include "kube/detail/text.hpp"
#include "tests/kube/support/await.hpp"
#include "tests/kube/support/certificates.hpp"
#include "tests/kube/support/scratch.hpp"

namespace kube::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

// A script that prints `status`, in which the shell expands variables.
std::string printing(const std::string& status) {
  return fmt::format(
      "cat <<END\n"
      R"({{"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1", "status": {{{}}}}})"
      "\nEND\n",
      status);
}

class ExecPluginTest : public testing::Test {
 protected:
  void install(const std::string& script) {
    plugin.args.insert(plugin.args.begin(), {"-c", script, "plugin"});
    credentials = make_credentials(loop, {.exec = plugin});
    plugin.args.clear();
  }

  Result<Credential> get() {
    std::optional<Result<Credential>> reply;
    const Handle handle = credentials->get([&](auto result) { reply = std::move(result); });
    await(loop, [&] { return reply.has_value(); });
    return *reply;
  }

  Scratch scratch;
  EventLoop loop;
  ExecPlugin plugin{.api_version = "client.authentication.k8s.io/v1",
                    .command = "sh",
                    .env = {{"NOTES", scratch.path() / "notes"}}};
  std::unique_ptr<Credentials> credentials;
};

TEST_F(ExecPluginTest, GetsItsArgumentsUnexpandedAndTheCluster) {
  plugin.args = {"$HOME; *"};
  plugin.cluster_info = R"({"server":"https://a.test"})";
  install("echo \"$KUBERNETES_EXEC_INFO\" >\"$NOTES\"\n" + printing(R"("token": "$1")"));
  EXPECT_EQ(get().value().token, "$HOME; *");
  EXPECT_THAT(detail::read_file(scratch.path() / "notes").value(),
              HasSubstr(R"("spec":{"cluster":{"server":"https://a.test"},"interactive":false})"));
}

TEST_F(ExecPluginTest, RunsOnceUntilItsTokenIsRejected) {
  install(printing(R"("token": "$$", "expirationTimestamp": "2999-01-01T00:00:00Z")"));
  Credential shared;
  const Handle other = credentials->get([&](auto result) { shared = result.value(); });
  const Credential first = get().value();
  EXPECT_EQ(shared, first);
  EXPECT_EQ(get().value(), first);
  credentials->rejected(first);
  const Credential second = get().value();
  EXPECT_NE(second, first);
  credentials->rejected(first);
  EXPECT_EQ(get().value(), second);
}

TEST_F(ExecPluginTest, RunsAgainAfterExpiry) {
  install(printing(R"("token": "$$", "expirationTimestamp": "2001-01-01T00:00:00Z")"));
  EXPECT_NE(get().value(), get().value());
}

TEST_F(ExecPluginTest, MayGiveACertificate) {
  const Identity user("user", {});
  install(printing(fmt::format(R"("clientCertificateData": {}, "clientKeyData": {})",
                               testing::PrintToString(user.pem()),
                               testing::PrintToString(user.key_pem()))));
  EXPECT_EQ(get().value().certificate, user.pair());
}

TEST_F(ExecPluginTest, FailuresSayWhyAndKeepTheOutputSecret) {
  const std::pair<std::string, const char*> cases[] = {
      {"echo SECRET; exit 3", "exited with code 3"},
      {"echo SECRET", "did not print an ExecCredential"},
      {"exec yes SECRET", "more than a megabyte"},
      {R"(echo '{"kind": "ExecCredential", "apiVersion": "SECRET"}')", "exec.apiVersion"},
      {printing(""), "no token or certificate"},
      {printing(R"("clientKeyData": "SECRET")"), "not a PEM certificate"},
      {printing(R"("token": "SECRET", "expirationTimestamp": "soon")"), "not RFC 3339"},
  };
  for (const auto& [script, expected] : cases) {
    install(script);
    const std::string message = get().error().message;
    EXPECT_THAT(message, HasSubstr(expected));
    EXPECT_THAT(message, Not(HasSubstr("SECRET")));
  }
}

TEST_F(ExecPluginTest, ShowsTheInstallHint) {
  plugin.command = scratch.path() / "missing";
  plugin.install_hint = "ask the platform team";
  install("");
  EXPECT_THAT(get().error().message, HasSubstr("is not installed; ask the platform team"));
}

TEST_F(ExecPluginTest, TimesOut) {
  plugin.timeout = 50ms;
  install("exec sleep 300");
  EXPECT_THAT(get().error().message, HasSubstr("did not finish within 0.05 s"));
}

TEST_F(ExecPluginTest, IsKilledWithItsCredentials) {
  install(R"(echo $$ >"$NOTES.new"; mv "$NOTES.new" "$NOTES"; exec sleep 300)");
  const Handle handle = credentials->get([](const auto&) { FAIL(); });
  await(loop, [this] { return std::filesystem::exists(scratch.path() / "notes"); });
  const int process = std::stoi(detail::read_file(scratch.path() / "notes").value());
  credentials.reset();
  EXPECT_EQ(kill(process, 0), -1);
  loop.post([this] { loop.stop(); });
  loop.run();
}

}  // namespace
}  // namespace kube::test
