#pragma once

#include <optional>
#include <string>

#include "kube/config.hpp"

namespace kube::detail {

struct Url {
  std::string scheme;     // In lower case.
  std::string user_info;  // Still escaped, and perhaps a secret.
  std::string host;       // An IPv6 address comes without its brackets.
  int port = 0;           // The scheme's own, if none was given.
  std::string path;       // With no slash at its end.

  // "host:port", safe to show.
  [[nodiscard]] std::string authority() const;
};

// Empty unless `text` is scheme://[user@]host[:port][/path].
std::optional<Url> parse_url(std::string text);

// Where an endpoint's requests go.
struct Route {
  explicit Route(const Endpoint& endpoint);  // Throws ConfigError.

  Url server;
  std::optional<Url> proxy;
};

}  // namespace kube::detail
