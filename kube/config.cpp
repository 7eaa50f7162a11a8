#include "kube/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kube/detail/text.hpp"
#include "kube/detail/tls.hpp"
#include "kube/detail/url.hpp"
#include "kube/detail/yaml_field.hpp"

namespace kube {
namespace {

bool is_there(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::exists(file, ignored);
}

// Like kubectl, this skips empty entries and files that do not exist.
std::vector<std::filesystem::path> existing_files(std::string_view list) {
  std::vector<std::filesystem::path> files;
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(':'));
    if (is_there(entry)) files.emplace_back(entry);
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
  }
  return files;
}

std::vector<std::filesystem::path> kubeconfig_files(const ConfigFlags& flags) {
  if (!flags.kubeconfig.empty()) return {flags.kubeconfig};
  if (const std::string list = detail::environment("KUBECONFIG"); !list.empty()) {
    if (auto files = existing_files(list); !files.empty()) return files;
    throw ConfigError(fmt::format("no file in KUBECONFIG={} exists; correct it or unset it", list));
  }
  const std::string home = detail::environment("HOME");
  const auto file = std::filesystem::path(home) / ".kube/config";
  if (home.empty() || !is_there(file)) return {};
  return {file};
}

std::string read_account_file(const std::filesystem::path& file) {
  auto content = detail::read_file(file);
  if (content.ok()) return std::move(content.value());
  throw ConfigError(content.error().message +
                    "; set automountServiceAccountToken: true on the pod, or pass --kubeconfig");
}

}  // namespace

Config load_config(const ConfigFlags& flags) {
  if (const auto files = kubeconfig_files(flags); !files.empty()) {
    return load_kubeconfig(files, flags.context);
  }
  if (flags.context.empty() && !detail::environment("KUBERNETES_SERVICE_HOST").empty()) {
    return load_in_cluster();
  }
  throw ConfigError("there is no ~/.kube/config; pass --kubeconfig FILE, or set KUBECONFIG");
}

std::vector<std::string> context_names(const ConfigFlags& flags) {
  std::set<std::string> names;
  for (const auto& file : kubeconfig_files(flags)) {
    for (const auto& context : detail::YamlField::load(file)["contexts"].items()) {
      names.insert(context["name"].text());
    }
  }
  return {names.begin(), names.end()};
}

Config load_in_cluster(const std::filesystem::path& account) {
  const detail::Url server{
      .host = detail::environment("KUBERNETES_SERVICE_HOST"),
      .port =
          detail::parse_number<int>(detail::environment("KUBERNETES_SERVICE_PORT")).value_or(0)};
  if (server.host.empty() || server.port <= 0) {
    throw ConfigError(
        "KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT do not give an address; outside a "
        "pod, pass --kubeconfig");
  }
  Config config;
  config.endpoint.server = "https://" + server.authority();
  config.user.token_file = account / "token";
  config.user.token = detail::trim(read_account_file(config.user.token_file));
  const auto authorities = account / "ca.crt";
  config.endpoint.ca_pem = read_account_file(authorities);
  config.endpoint.ca_file = authorities;
  if (const auto problem = detail::authorities_problem(config.endpoint.ca_pem); !problem.empty()) {
    throw ConfigError(fmt::format("{}: {}; check the namespace's ConfigMap kube-root-ca.crt",
                                  authorities.string(), problem));
  }
  if (const auto ns = detail::read_file(account / "namespace"); ns.ok()) {
    if (const auto name = detail::trim(ns.value()); !name.empty()) config.default_namespace = name;
  }
  return config;
}

}  // namespace kube
