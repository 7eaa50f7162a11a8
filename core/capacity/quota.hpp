#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/model/refusal.hpp"
#include "core/model/resources.hpp"

namespace taskworker {

// A ResourceQuota that covers any pod of its namespace.
struct Quota {
  std::string ns;
  std::string name;
  Resources room;  // What its namespace's pods have left of it.
};

// The API server holds pods to their quotas, but knows nothing of reservations.
struct Quotas {
  std::map<std::string, Quota> by_path;  // "namespace/name".

  // Says so if `wanted` does not fit beside the namespace's pods and what it has `reserved`.
  [[nodiscard]] std::optional<Refusal> check(const std::string& ns, const Resources& wanted,
                                             const Resources& reserved) const;
};

}  // namespace taskworker
