#include "kube/detail/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "kube/detail/text.hpp"

namespace kube::detail {

std::string Url::authority() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

std::optional<Url> parse_url(std::string_view text) {
  constexpr auto kNone = std::string_view::npos;
  const auto stray = [](char c) { return c <= ' ' || c > '~' || c == '?' || c == '#'; };
  const auto scheme_end = text.find("://");
  if (scheme_end == kNone || std::ranges::any_of(text, stray)) return std::nullopt;

  Url url{.scheme = lower_case(std::string(text.substr(0, scheme_end)))};
  text.remove_prefix(scheme_end + 3);
  while (text.ends_with('/')) text.remove_suffix(1);
  if (const auto slash = text.find('/'); slash != kNone) {
    url.path = text.substr(slash);
    text = text.substr(0, slash);
  }
  if (const auto at = text.rfind('@'); at != kNone) {
    url.user_info = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  url.port = url.scheme == "https" ? 443 : 80;
  if (const auto colon = text.rfind(':'); colon != kNone && !text.ends_with(']')) {
    url.port = parse_number<std::uint16_t>(text.substr(colon + 1)).value_or(0);
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  url.host = bracketed ? text.substr(1, text.size() - 2) : text;
  if (url.port == 0 || url.host.empty() ||
      url.host.find_first_of(bracketed ? "[]" : "[]:") != kNone) {
    return std::nullopt;
  }
  return url;
}

Route::Route(const Endpoint& endpoint)
    : server(parse_url(endpoint.server).value_or(Url{})), proxy(parse_url(endpoint.proxy_url)) {
  if (server.scheme != "https" && server.scheme != "http") {
    throw ConfigError("server: not a URL of the form https://host:port");
  }
  if (!endpoint.proxy_url.empty() && (!proxy || proxy->scheme != "http")) {
    throw ConfigError("proxy-url: not a URL of the form http://host:port");
  }
}

}  // namespace kube::detail
