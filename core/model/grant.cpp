#include "core/model/grant.hpp"

#include "core/model/wording.hpp"

namespace taskworker {

std::optional<rv1::Id> gpu_index(std::string_view name) {
  const auto index = whole_number(name);
  // Only one spelling counts, or a list could name a GPU twice.
  if (!index || *index < 0 || *index > rv1::kMaxId || std::to_string(*index) != name) {
    return std::nullopt;
  }
  return static_cast<rv1::Id>(*index);
}

}  // namespace taskworker
