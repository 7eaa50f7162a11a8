#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kube/result.hpp"

namespace kube {

// A collection, an object or a subresource, unescaped:
//   Path{"v1", "nodes"}                            every node
//   Path{"v1", "pods", "team-a"}                   the pods of one namespace
//   Path{"apps/v1", "deployments", "team-a", "web", "status"}
struct Path {
  std::string api_version;
  std::string resource;
  std::string ns;  // Empty for all namespaces, and for cluster-scoped resources.
  std::string name;
  std::string subresource;
};

// Unescaped parameters, such as {{"fieldValidation", "Strict"}, {"dryRun", "All"}}.
using Query = std::vector<std::pair<std::string, std::string>>;

// The escaped path and query of a request. A segment that a server would take for another path
// ("..", or one with a slash) is an error with code 400.
Result<std::string> to_target(const Path& path, const Query& query = {});

}  // namespace kube
