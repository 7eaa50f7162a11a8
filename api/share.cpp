#include "api/share.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace taskworker::api {

GpuShare decode_share(const Json& object) {
  const Json& limit = member(object, "spec", "limit");
  return {.ns = as_text(member(object, "metadata", "name")),
          .limit = limit.is_number_integer() ? std::optional(as_integer(limit)) : std::nullopt,
          .weight = std::max(as_int(member(object, "spec", "weight")), 1),
          .max_priority = std::max(as_int(member(object, "spec", "maxPriority")), 0)};
}

}  // namespace taskworker::api
