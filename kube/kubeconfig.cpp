#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "kube/config.hpp"
#include "kube/detail/text.hpp"
#include "kube/detail/tls.hpp"
#include "kube/detail/url.hpp"
#include "kube/detail/yaml_field.hpp"

namespace kube {
namespace {

using detail::YamlField;

// The clusters, users or contexts of all files, by name.
class Section {
 public:
  Section(const std::vector<YamlField>& documents, std::string kind) : kind_(std::move(kind)) {
    for (const YamlField& document : documents) {
      std::set<std::string> in_this_file;
      for (const YamlField& entry : document[kind_ + "s"].items()) {
        const std::string name = entry["name"].text();
        if (!in_this_file.insert(name).second) entry["name"].fail("is used twice; rename one");
        entries_.emplace(name, entry[kind_]);
      }
    }
  }

  // `reference` is blamed if there is no such entry.
  [[nodiscard]] const YamlField& find(const std::string& name, const YamlField& reference) const {
    const auto found = entries_.find(name);
    if (found != entries_.end()) return found->second;
    reference.fail(fmt::format("there is no {} named \"{}\"; {}", kind_, name, choices()));
  }

  [[nodiscard]] std::string choices() const {
    std::string names;
    for (const auto& [name, entry] : entries_) names += (names.empty() ? "" : ", ") + name;
    return names.empty() ? fmt::format("add one under {}s", kind_) : "choose one of: " + names;
  }

 private:
  std::string kind_;
  std::map<std::string, YamlField> entries_;
};

std::string read_named_file(const YamlField& field) {
  auto content = detail::read_file(field.path());
  if (content.ok()) return std::move(content.value());
  // A key or a token pasted where its path belongs must not reach a log.
  const bool pasted = field.text().size() > 200 || field.text().find("-----") != std::string::npos;
  if (pasted) field.fail("must be the path of a file, and not its content");
  field.fail(content.error().message + "; a relative path starts at the kubeconfig's folder");
}

// The content of `name`-data, or of the file that `name` points to.
std::string read_pem(const YamlField& parent, const std::string& name) {
  const YamlField data = parent[name + "-data"];
  const YamlField file = parent[name];
  if (data.text().empty()) return file.text().empty() ? "" : read_named_file(file);
  if (!file.text().empty()) file.fail(fmt::format("conflicts with {}-data; remove one", name));
  const auto pem = detail::decode_base64(data.text());
  if (!pem || pem->empty()) data.fail("is not base64; encode the PEM file with `base64 -w0`");
  return *pem;
}

Endpoint read_endpoint(const YamlField& cluster) {
  Endpoint endpoint{.server = std::string(detail::trim(cluster["server"].text())),
                    .ca_pem = read_pem(cluster, "certificate-authority"),
                    .tls_server_name = cluster["tls-server-name"].text(),
                    .proxy_url = cluster["proxy-url"].text(),
                    .insecure_skip_tls_verify = cluster["insecure-skip-tls-verify"].flag()};
  if (endpoint.server.find("://") == std::string::npos) {
    endpoint.server = fmt::format("https://{}", endpoint.server);
  }
  const auto url = detail::parse_url(endpoint.server);
  if (!url || (url->scheme != "https" && url->scheme != "http") || !url->user_info.empty()) {
    cluster["server"].fail("must be a URL of the form https://host:port");
  }
  const auto proxy = detail::parse_url(endpoint.proxy_url);
  if (!endpoint.proxy_url.empty() && (!proxy || proxy->scheme != "http")) {
    cluster["proxy-url"].fail("must be a URL of the form http://host:port");
  }
  if (endpoint.ca_pem.empty()) return endpoint;
  const bool in_file = !cluster["certificate-authority"].text().empty();
  if (in_file) endpoint.ca_file = cluster["certificate-authority"].path();
  if (endpoint.insecure_skip_tls_verify) {
    cluster["insecure-skip-tls-verify"].fail("conflicts with certificate-authority; remove one");
  }
  if (const auto problem = detail::authorities_problem(endpoint.ca_pem); !problem.empty()) {
    cluster[in_file ? "certificate-authority" : "certificate-authority-data"].fail(
        problem + "; give the cluster's CA certificate");
  }
  return endpoint;
}

std::string describe_for_plugin(const YamlField& cluster, const Endpoint& endpoint) {
  nlohmann::json info{{"server", endpoint.server}};
  if (!endpoint.ca_pem.empty()) {
    info["certificate-authority-data"] = detail::encode_base64(endpoint.ca_pem);
  }
  if (!endpoint.tls_server_name.empty()) info["tls-server-name"] = endpoint.tls_server_name;
  if (!endpoint.proxy_url.empty()) info["proxy-url"] = endpoint.proxy_url;
  if (endpoint.insecure_skip_tls_verify) info["insecure-skip-tls-verify"] = true;
  for (const YamlField& entry : cluster["extensions"].items()) {
    if (entry["name"].text() == "client.authentication.k8s.io/exec") {
      info["config"] = entry["extension"].json();
    }
  }
  return info.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

ExecPlugin read_plugin(const YamlField& exec, const YamlField& cluster, const Endpoint& endpoint) {
  ExecPlugin plugin{.api_version = exec["apiVersion"].text(),
                    .command = exec["command"].text(),
                    .install_hint = exec["installHint"].text()};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    exec["apiVersion"].fail("must be client.authentication.k8s.io/v1 or /v1beta1");
  }
  if (plugin.command.empty()) exec["command"].fail("is missing; name the program to run");
  if (plugin.command.find('/') != std::string::npos) plugin.command = exec["command"].path();
  if (exec["interactiveMode"].text() == "Always") {
    exec["interactiveMode"].fail("plugins get no input here; log in first, and use IfAvailable");
  }
  for (const YamlField& arg : exec["args"].items()) plugin.args.push_back(arg.text());
  for (const YamlField& variable : exec["env"].items()) {
    plugin.env[variable["name"].text()] = variable["value"].text();
  }
  if (exec["provideClusterInfo"].flag())
    plugin.cluster_info = describe_for_plugin(cluster, endpoint);
  return plugin;
}

// To ignore one of these would be to act as somebody else.
void refuse_unsupported(const YamlField& user) {
  if (user["auth-provider"]) user["auth-provider"].fail("is not supported; use an exec plugin");
  for (const char* name : {"username", "as"}) {
    if (!user[name].text().empty()) {
      user[name].fail("is not supported; use the token or the certificate of that user");
    }
  }
}

User read_user(const YamlField& entry, const YamlField& cluster, const Endpoint& endpoint) {
  refuse_unsupported(entry);
  User user{.token_file = entry["tokenFile"].path(),
            .token = std::string(detail::trim(entry["token"].text()))};
  if (!user.token_file.empty() && user.token.empty()) {
    user.token = detail::trim(read_named_file(entry["tokenFile"]));
  }
  const ClientCertificate certificate{read_pem(entry, "client-certificate"),
                                      read_pem(entry, "client-key")};
  if (certificate != ClientCertificate{}) {
    if (const auto problem = detail::certificate_problem(certificate); !problem.empty()) {
      entry.fail(problem + "; give client-certificate and client-key as a pair");
    }
    user.certificate = certificate;
  }
  if (entry["exec"]) user.exec = read_plugin(entry["exec"], cluster, endpoint);
  return user;
}

const YamlField& choose_context(const std::vector<YamlField>& documents, const Section& contexts,
                                const std::string& wanted) {
  if (!wanted.empty()) return contexts.find(wanted, documents.front()["contexts"]);
  for (const YamlField& document : documents) {
    const YamlField current = document["current-context"];
    if (!current.text().empty()) return contexts.find(current.text(), current);
  }
  documents.front()["current-context"].fail("is not set; set it or pass --context, and " +
                                            contexts.choices());
}

}  // namespace

Config load_kubeconfig(const std::vector<std::filesystem::path>& files,
                       const std::string& context) {
  if (files.empty()) throw ConfigError("no kubeconfig was given; pass --kubeconfig FILE");
  std::vector<YamlField> documents;
  documents.reserve(files.size());
  for (const auto& file : files) documents.push_back(YamlField::load(file));
  const Section contexts(documents, "context");
  const Section clusters(documents, "cluster");
  const Section users(documents, "user");

  const YamlField& chosen = choose_context(documents, contexts, context);
  const YamlField& cluster = clusters.find(chosen["cluster"].text(), chosen["cluster"]);
  Config config{.endpoint = read_endpoint(cluster)};
  if (const auto ns = chosen["namespace"].text(); !ns.empty()) config.default_namespace = ns;
  // Like kubectl, this sends no credential in the clear.
  const bool encrypted = detail::parse_url(config.endpoint.server)->scheme == "https";
  if (const auto user = chosen["user"].text(); !user.empty() && encrypted) {
    config.user = read_user(users.find(user, chosen["user"]), cluster, config.endpoint);
  }
  return config;
}

}  // namespace kube
