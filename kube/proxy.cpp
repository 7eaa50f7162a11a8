// HTTPS_PROXY, HTTP_PROXY and NO_PROXY, by the rules that kubectl has from Go.
#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <sstream>

#include "kube/config.hpp"
#include "kube/detail/text.hpp"
#include "kube/detail/url.hpp"

namespace kube {
namespace {

// As the characters 0 and 1. Empty for a name.
std::string address_bits(const std::string& host) {
  std::array<unsigned char, 16> bytes{};
  const bool v6 = host.find(':') != std::string::npos;
  if (inet_pton(v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) != 1) return "";
  std::string bits;
  for (const unsigned char byte : bytes) bits += fmt::format("{:08b}", byte);
  return bits.substr(0, v6 ? 128 : 32);
}

// `entry` is *, a network, an address or a domain, and the last two may have a port.
bool exempts(const std::string& entry, const detail::Url& server) {
  if (entry == "*") return true;
  const std::string host = detail::lower_case(server.host);
  const std::string bits = address_bits(host);
  const std::size_t slash = entry.find('/');
  if (const std::string network = address_bits(entry.substr(0, slash)); !network.empty()) {
    const std::size_t length =
        slash == std::string::npos
            ? network.size()
            : detail::parse_number<std::size_t>(entry.substr(slash + 1)).value_or(network.size());
    return bits.size() == network.size() && bits.starts_with(network.substr(0, length));
  }
  const std::string pattern = entry.starts_with("*.") ? entry.substr(1) : entry;
  const auto matches = [&](const std::string& name) {
    return name == pattern ||
           (bits.empty() && name.ends_with(pattern.starts_with('.') ? pattern : "." + pattern));
  };
  return !entry.empty() && (matches(host) || matches(detail::lower_case(server.authority())));
}

std::string in_either_case(const std::string& name) {
  const std::string upper = detail::environment(name.c_str());
  return upper.empty() ? detail::environment(detail::lower_case(name).c_str()) : upper;
}

}  // namespace

void use_proxy_from_environment(Endpoint& endpoint) {
  const auto server = detail::parse_url(endpoint.server);
  if (!endpoint.proxy_url.empty() || !server) return;
  const std::string variable = server->scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY";
  std::string proxy = in_either_case(variable);
  if (proxy.empty() || server->host == "localhost") return;
  std::istringstream entries("127.0.0.0/8,::1," + detail::lower_case(in_either_case("NO_PROXY")));
  for (std::string entry; std::getline(entries, entry, ',');) {
    if (exempts(std::string(detail::trim(entry)), *server)) return;
  }

  if (proxy.find("://") == std::string::npos) proxy = "http://" + proxy;
  if (const auto url = detail::parse_url(proxy); !url || url->scheme != "http") {
    throw ConfigError(fmt::format(
        "{} must be a URL of the form http://host:port; change it, or add {} to NO_PROXY", variable,
        server->host));
  }
  endpoint.proxy_url = std::move(proxy);
}

}  // namespace kube
