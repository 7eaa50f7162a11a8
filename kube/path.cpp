#include "kube/path.hpp"

#include <fmt/core.h>

#include <string_view>

namespace kube {
namespace {

bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' ||
         c == '.' || c == '_' || c == '~';
}

void append_escaped(std::string& target, char separator, std::string_view text) {
  target += separator;
  for (const char c : text) {
    if (is_unreserved(c)) {
      target += c;
    } else {
      target += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
}

std::vector<std::string_view> segments_of(const Path& path) {
  const std::string_view version = path.api_version;
  std::vector<std::string_view> segments{"api", version};
  if (const auto slash = version.find('/'); slash != std::string_view::npos) {
    segments = {"apis", version.substr(0, slash), version.substr(slash + 1)};
  }
  if (!path.ns.empty()) segments.insert(segments.end(), {"namespaces", path.ns});
  segments.emplace_back(path.resource);
  if (!path.name.empty() || !path.subresource.empty()) segments.emplace_back(path.name);
  if (!path.subresource.empty()) segments.emplace_back(path.subresource);
  return segments;
}

}  // namespace

Result<std::string> to_target(const Path& path, const Query& query) {
  std::string target;
  for (const std::string_view segment : segments_of(path)) {
    // The API server unescapes a path before it splits it, so escaping cannot save these.
    if (segment.empty() || segment == "." || segment == ".." ||
        segment.find('/') != std::string_view::npos) {
      return Error{400, "BadRequest", fmt::format("\"{}\" is not a valid name", segment)};
    }
    append_escaped(target, '/', segment);
  }
  char separator = '?';
  for (const auto& [name, value] : query) {
    append_escaped(target, std::exchange(separator, '&'), name);
    append_escaped(target, '=', value);
  }
  return target;
}

}  // namespace kube
