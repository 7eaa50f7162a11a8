#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace kube {

// Where the API server is, and how to know it.
struct Endpoint {
  std::string server;           // An http or https URL, perhaps with a path prefix.
  std::string ca_pem;           // The only authorities to trust. Empty means the system's.
  std::string tls_server_name;  // The name to expect in its certificate, if not the URL's host.
  std::string proxy_url;
  bool insecure_skip_tls_verify = false;
  std::filesystem::path ca_file;  // Where `ca_pem` came from. Read again for each connection.
};

struct ClientCertificate {
  std::string chain_pem;
  std::string key_pem;

  bool operator==(const ClientCertificate&) const = default;
};

// A program that prints an ExecCredential, such as `aws eks get-token`.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  std::string install_hint;
  std::string cluster_info;  // The JSON for `spec.cluster`, if the plugin asked for it.
  std::chrono::milliseconds timeout{60'000};
};

// Who we are. The token file wins over the token, and the plugin runs only if nothing else is set.
struct User {
  std::filesystem::path token_file;  // Read again every minute, since tokens rotate.
  std::string token;
  std::optional<ExecPlugin> exec;
  std::optional<ClientCertificate> certificate;
};

struct Config {
  Endpoint endpoint;
  User user;
  std::string default_namespace = "default";
};

// Its message names the file, the field and the fix, and never holds a secret.
class ConfigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The values of the --kubeconfig and --context flags. Empty means not given.
struct ConfigFlags {
  std::string kubeconfig;
  std::string context;
};

// Uses the first that is there: --kubeconfig, $KUBECONFIG, ~/.kube/config, the pod's service
// account. This and those below throw ConfigError.
Config load_config(const ConfigFlags& flags = {});

// Unless the endpoint has a proxy, takes the one that HTTPS_PROXY or HTTP_PROXY names, as kubectl
// does: not for a host in NO_PROXY, nor for this machine.
void use_proxy_from_environment(Endpoint& endpoint);

// The contexts that `load_config` could choose from.
std::vector<std::string> context_names(const ConfigFlags& flags);

// Merges `files` as kubectl does: the first to define a name, or the current context, wins.
Config load_kubeconfig(const std::vector<std::filesystem::path>& files,
                       const std::string& context = {});

Config load_in_cluster(
    const std::filesystem::path& account = "/var/run/secrets/kubernetes.io/serviceaccount");

}  // namespace kube
