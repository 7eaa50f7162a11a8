#include "kube/detail/url.hpp"

#include <fmt/core.h>
#include <uriparser/Uri.h>

#include <cstdint>
#include <memory>

#include "kube/detail/text.hpp"

namespace kube::detail {

std::string Url::authority() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

std::optional<Url> parse_url(std::string text) {
  // As for kubectl, a password may hold a bare @.
  while (text.find('@') != text.rfind('@')) text.replace(text.find('@'), 1, "%40");
  const char* const end = text.data() + text.size();
  UriUriA uri{};
  if (uriParseSingleUriExA(&uri, text.data(), end, nullptr) != URI_SUCCESS) return std::nullopt;
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owner(&uri, uriFreeUriMembersA);
  const auto part = [](UriTextRangeA range) { return std::string(range.first, range.afterLast); };

  Url url{lower_case(part(uri.scheme)), part(uri.userInfo), part(uri.hostText)};
  const std::string usual_port = url.scheme == "https" ? "443" : "80";
  url.port =
      parse_number<std::uint16_t>(uri.portText.first ? part(uri.portText) : usual_port).value_or(0);
  for (const auto* step = uri.pathHead; step; step = step->next) url.path += '/' + part(step->text);
  while (url.path.ends_with('/')) url.path.pop_back();
  if (url.host.empty() || url.port == 0 || uri.query.first || uri.fragment.first) return {};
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
