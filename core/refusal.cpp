#include "core/refusal.hpp"

#include <algorithm>

#include "core/wording.hpp"

namespace taskworker {
namespace {

constexpr Seconds kLongestRefusalPause{30};
constexpr Seconds kLongestDenial{3600};

}  // namespace

Refusals Refusals::after(const std::optional<Refusals>& earlier, const Refusal& refusal, Time now) {
  const int count = earlier ? earlier->count + 1 : 0;
  const Seconds pause = std::min(kLongestRefusalPause, Seconds(1 << std::min(count, 8)));
  const bool failed =
      refusal.kind == RefusalKind::Unanswered || refusal.kind == RefusalKind::NameTaken;
  return {.kind = refusal.kind,
          .why = {failed ? "PodNotCreated" : "PodForbidden",
                  "Its pod could not be created, so it holds nothing and will try again: " +
                      excerpt(refusal.message)},
          .since = earlier && earlier->kind == refusal.kind ? earlier->since : now,
          .until = now + pause + Seconds(1),
          .count = count};
}

bool Refusals::are_final(Time now) const {
  return kind == RefusalKind::Invalid ||
         (kind == RefusalKind::Denied && now - since >= kLongestDenial);
}

}  // namespace taskworker
