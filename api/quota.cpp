#include "api/quota.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/limits.hpp"
#include "api/quantity.hpp"

namespace taskworker::api {

Quota decode_quota(const Json& object, std::string_view gpu_resource) {
  const Json& spec = member(object, "spec");
  const auto covers_a_plain_worker = [](const Json& scope) {
    return as_text(scope) == "NotTerminating" || as_text(scope) == "NotBestEffort";
  };
  const bool applies = member(spec, "scopeSelector").is_null() &&
                       std::ranges::all_of(elements(member(spec, "scopes")), covers_a_plain_worker);
  // A worker's requests equal its limits.
  const auto room = [&](const std::string& resource, Unit unit) {
    std::int64_t least = kMaxAmount;
    for (const std::string& key : {resource, "requests." + resource, "limits." + resource}) {
      const auto hard = as_quantity(member(spec, "hard", key), unit);
      const auto used = as_quantity(member(object, "status", "used", key), unit);
      if (hard && applies) least = std::min(least, *hard - used.value_or(0));
    }
    return least;
  };
  const Ref ref = ref_of(object);
  return {ref.ns,
          ref.name,
          {room(std::string(gpu_resource), Unit::Whole), room("cpu", Unit::Milli),
           room("memory", Unit::Whole), room("pods", Unit::Whole)}};
}

}  // namespace taskworker::api
