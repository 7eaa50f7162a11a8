#include "kube/config.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "kube/detail/text.hpp"
#include "kube/detail/url.hpp"
#include "tests/kube/support/certificates.hpp"
#include "tests/kube/support/scratch.hpp"

namespace kube::test {
namespace {

using detail::encode_base64;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// The cluster is on line 5 and the user on line 8.
std::string kubeconfig_text(const std::string& cluster, const std::string& user) {
  return fmt::format(R"(current-context: main
contexts: [{{name: main, context: {{cluster: c, user: u}}}}]
clusters:
- name: c
  cluster: {{{}}}
users:
- name: u
  user: {{{}}}
)",
                     cluster, user);
}

class ConfigTest : public testing::Test {
 protected:
  Config load(const std::string& text) { return load_kubeconfig({scratch.write("config", text)}); }

  static std::string refusal(const std::function<Config()>& attempt) {
    try {
      attempt();
    } catch (const ConfigError& error) {
      return error.what();
    }
    return "accepted";
  }

  Scratch scratch;
  Identity ca{"ca", {}};
  Identity admin{"admin", {.issuer = &ca}};
};

TEST(Proxy, ComesFromTheEnvironmentAsForKubectl) {
  const ScopedVariable proxy("HTTPS_PROXY", "proxy.test:3128");
  const ScopedVariable exempt("NO_PROXY",
                              "inner.test, .dotted.test,10.0.0.0/8,ported.test:443,fd00::/8");
  const auto proxy_for = [](const std::string& host, const std::string& own = "") {
    Endpoint endpoint{.server = "https://" + host, .proxy_url = own};
    use_proxy_from_environment(endpoint);
    return endpoint.proxy_url;
  };
  for (const char* host :
       {"outer.test", "spinner.test", "dotted.test", "11.0.0.1", "ported.test:6443"}) {
    EXPECT_EQ(proxy_for(host), "http://proxy.test:3128") << host;
  }
  for (const char* host : {"inner.test", "api.INNER.test:6443", "a.dotted.test", "10.1.2.3:6443",
                           "ported.test:443", "[fd00::1]:6443", "localhost", "127.0.0.1:6443"}) {
    EXPECT_EQ(proxy_for(host), "") << host;
  }
  EXPECT_EQ(proxy_for("outer.test", "http://own.test:80"), "http://own.test:80");
}

TEST_F(ConfigTest, ReadsInlineCertificatesAsKindAndK3sWriteThem) {
  for (const Identity& user : {admin, Identity("admin", {.issuer = &ca, .rsa = true})}) {
    const Config config = load(kubeconfig_text(
        "server: 'https://127.0.0.1:6443', certificate-authority-data: " + encode_base64(ca.pem()),
        fmt::format("client-certificate-data: {}, client-key-data: {}", encode_base64(user.pem()),
                    encode_base64(user.key_pem()))));
    EXPECT_EQ(config.endpoint.server, "https://127.0.0.1:6443");
    EXPECT_EQ(config.endpoint.ca_pem, ca.pem());
    EXPECT_EQ(config.user.certificate, user.pair());
    EXPECT_EQ(config.default_namespace, "default");
  }
}

TEST_F(ConfigTest, ReadsAPluginAsEksAndGkeWriteIt) {
  const Config config = load(R"(apiVersion: v1
clusters:
- cluster:
    server: https://api.test/prefix
    tls-server-name: inner.test
    proxy-url: http://proxy.test:3128
    insecure-skip-tls-verify: true
    extensions:
    - name: client.authentication.k8s.io/exec
      extension: {audience: "7", ports: [7]}
  name: arn:aws:eks:eu-west-1:1:cluster/x
contexts:
- context:
    cluster: arn:aws:eks:eu-west-1:1:cluster/x
    user: me
  name: eks
current-context: eks
preferences: {}
users:
- name: me
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      args:
      - eks
      - get-token
      command: aws
      env:
      - name: AWS_PROFILE
        value: ops
      installHint: Install the
        AWS CLI
      interactiveMode: IfAvailable
      provideClusterInfo: true
)");
  const ExecPlugin& plugin = config.user.exec.value();
  EXPECT_EQ(plugin.command, "aws");
  EXPECT_THAT(plugin.args, ElementsAre("eks", "get-token"));
  EXPECT_EQ(plugin.env.at("AWS_PROFILE"), "ops");
  EXPECT_EQ(plugin.install_hint, "Install the AWS CLI");
  EXPECT_EQ(nlohmann::json::parse(plugin.cluster_info), nlohmann::json::parse(R"({
    "server": "https://api.test/prefix", "tls-server-name": "inner.test",
    "proxy-url": "http://proxy.test:3128", "insecure-skip-tls-verify": true,
    "config": {"audience": "7", "ports": [7]}})"));
}

TEST_F(ConfigTest, MergesAListAndResolvesPathsFromEachFile) {
  scratch.write("two/ca.crt", ca.pem());
  scratch.write("one/token", "from-one\n");
  const auto one = scratch.write("one/config", R"(
clusters: null
users: [{name: u, user: {tokenFile: token}}]
contexts: [{name: other, context: {cluster: c, user: u, namespace: team}}])");
  const auto two = scratch.write(
      "two/config", kubeconfig_text("server: two.test, certificate-authority: ca.crt", "token: x"));
  const ScopedVariable list("KUBECONFIG",
                            fmt::format("{}::{}.missing:{}:{}", one.string(), one.string(),
                                        scratch.write("empty", "").string(), two.string()));
  const Config config = load_config();
  EXPECT_EQ(config.endpoint.server, "https://two.test");
  EXPECT_EQ(config.endpoint.ca_pem, ca.pem());
  EXPECT_EQ(config.user.token, "from-one");
  EXPECT_EQ(config.user.token_file, scratch.path() / "one/token");
  EXPECT_EQ(load_config({.context = "other"}).default_namespace, "team");
  EXPECT_THAT(context_names({}), testing::ElementsAre("main", "other"));
  EXPECT_EQ(load_config({.kubeconfig = two}).user.token, "x");
  EXPECT_THAT(refusal([] { return load_config({.context = "typo"}); }),
              HasSubstr("no context named \"typo\"; choose one of: main, other"));
}

TEST_F(ConfigTest, ReadsFilesAsEditorsSaveThem) {
  const std::string plain = kubeconfig_text("server: a.test", "token: t");
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : plain) windows += c == '\n' ? "\r\n" : std::string(1, c);
  const std::string merged =
      "x: &base {token: t}\n" + kubeconfig_text("server: a.test", "<<: *base");
  for (const std::string& text :
       {windows, "# mine\n---\n" + plain, merged, "a: 1\na: 2\n" + plain}) {
    EXPECT_EQ(load(text).user.token, "t") << text;
  }
  EXPECT_EQ(load(kubeconfig_text("server: a.test", "token: 0123")).user.token, "0123");
}

TEST_F(ConfigTest, SendsNoCredentialInTheClear) {
  EXPECT_EQ(load(kubeconfig_text("server: 'http://127.0.0.1:8001'", "token: t")).user.token, "");
}

TEST_F(ConfigTest, ErrorsNameThePlaceAndTheFixButNoSecret) {
  const auto cluster = [](const std::string& fields) { return kubeconfig_text(fields, ""); };
  const auto user = [](const std::string& fields) { return kubeconfig_text("server: a", fields); };
  const std::pair<std::string, const char*> cases[] = {
      {"", "config:1: current-context: is not set"},
      {"SECRET", "the document: must be a mapping"},
      {"a: 1\nb: \"\\SECRET\"", "config:2: this is not valid YAML"},
      {"users: [{name: a}, {name: a}]", "users[1].name: is used twice"},
      {cluster(""), "config:5: clusters[0].cluster.server: must be a URL"},
      {cluster("server: 'https://me:SECRET@a'"), "server: must be a URL"},
      {cluster("server: 'https://a:99999'"), "server: must be a URL"},
      {cluster("server: a, server: b"), "server: is given twice"},
      {cluster("server: a, proxy-url: 'me:SECRET@b'"), "proxy-url: must be a URL"},
      {cluster("server: a, insecure-skip-tls-verify: maybe"), "must be true or false"},
      {cluster("server: a, certificate-authority: nowhere"), "nowhere: No such file"},
      {cluster("server: a, certificate-authority-data: AAAA"), "-data: holds no PEM certificate"},
      {cluster("server: a, insecure-skip-tls-verify: true, certificate-authority-data: AAAA"),
       "conflicts with certificate-authority"},
      {user("token: [SECRET]"), "config:8: users[0].user.token: must be a string"},
      {user("client-key-data: SECRET!"), "client-key-data: is not base64"},
      {user("client-key: '-----BEGIN SECRET'"), "client-key: must be the path of a file"},
      {user(fmt::format("client-certificate-data: {}, client-key-data: {}",
                        encode_base64(admin.pem()), encode_base64(ca.key_pem()))),
       "key does not belong"},
      {user("username: me, password: SECRET"), "username: is not supported"},
      {user("as: other"), "as: is not supported"},
      {user("auth-provider: {name: gcp}"), "use an exec plugin"},
      {user("exec: {command: aws}"), "exec.apiVersion: must be"},
  };
  for (const auto& [text, expected] : cases) {
    const std::string message = refusal([this, &content = text] { return load(content); });
    EXPECT_THAT(message, HasSubstr(expected));
    EXPECT_THAT(message, HasSubstr(scratch.path() / "config"));
    EXPECT_THAT(message, Not(HasSubstr("SECRET")));
  }
}

TEST_F(ConfigTest, ReadsTheServiceAccountInAPod) {
  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "fd00::1");
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", "443");
  EXPECT_THAT(refusal([this] { return load_in_cluster(scratch.path()); }),
              HasSubstr("automountServiceAccountToken"));
  scratch.write("ca.crt", ca.pem());
  scratch.write("namespace", "ops");
  const auto token = scratch.write("token", "t");
  const Config config = load_in_cluster(scratch.path());
  EXPECT_EQ(config.endpoint.server, "https://[fd00::1]:443");
  EXPECT_EQ(config.endpoint.ca_pem, ca.pem());
  EXPECT_EQ(config.user.token_file, token);
  EXPECT_EQ(config.default_namespace, "ops");
}

TEST_F(ConfigTest, UsesTheHomeFolderOnlyIfNoFileIsNamed) {
  const ScopedVariable home("HOME", scratch.path());
  const ScopedVariable list("KUBECONFIG", "");
  const ScopedVariable pod("KUBERNETES_SERVICE_HOST", "");
  EXPECT_THAT(refusal([] { return load_config(); }), HasSubstr("pass --kubeconfig"));
  scratch.write(".kube/config", kubeconfig_text("server: home.test", ""));
  EXPECT_EQ(load_config().endpoint.server, "https://home.test");
  const ScopedVariable typo("KUBECONFIG", scratch.path() / "typo");
  EXPECT_THAT(refusal([] { return load_config(); }), HasSubstr("no file in KUBECONFIG="));
}

TEST(Url, IsSplitIntoWhatATransportNeeds) {
  const auto parts = [](const char* text) {
    const auto url = detail::parse_url(text);
    return url ? url->scheme + " " + url->user_info + " " + url->authority() + url->path : "";
  };
  EXPECT_EQ(parts("HTTPS://a_b.test/k8s/c-1//"), "https  a_b.test:443/k8s/c-1");
  EXPECT_EQ(parts("http://me:p@ss@[::1]:3128"), "http me:p%40ss [::1]:3128");
  for (const char* bad :
       {"", "https://", "https://a:0", "https://a?b", "https://a#", "http://a b"}) {
    EXPECT_EQ(parts(bad), "") << bad;
  }
}

}  // namespace
}  // namespace kube::test
