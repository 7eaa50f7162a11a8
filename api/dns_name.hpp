// The two forms that Kubernetes allows a name. Either is safe in a path and in a selector.
#pragma once

#include <cstddef>
#include <string_view>

#include "api/limits.hpp"

namespace taskworker::api {

inline constexpr std::size_t kMaxDnsLabel = 63;

// As for most objects: words of lower-case letters, digits and inner dashes, joined by dots.
constexpr bool is_dns_subdomain(std::string_view name) {
  constexpr auto kNone = std::string_view::npos;
  const auto has = [name](std::string_view part) { return name.find(part) != kNone; };
  return !name.empty() && name.size() <= kMaxName &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == kNone &&
         name.find_first_not_of("-.") == 0 && name.find_last_not_of("-.") == name.size() - 1 &&
         !has("..") && !has(".-") && !has("-.");
}

// As for a namespace: one such word.
constexpr bool is_dns_label(std::string_view name) {
  return is_dns_subdomain(name) && name.size() <= kMaxDnsLabel &&
         name.find('.') == std::string_view::npos;
}

}  // namespace taskworker::api
