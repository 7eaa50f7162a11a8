#include "core/model/refusal.hpp"

#include <algorithm>

#include "core/model/wording.hpp"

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
  Refusals refusals{
      .kind = refusal.kind,
      .why = {failed ? Reason::PodNotCreated : Reason::PodForbidden,
              "Its pod could not be created, so it holds nothing and will try again: " +
                  excerpt(refusal.message)},
      .since = earlier && earlier->kind == refusal.kind ? earlier->since : now,
      .until = now + pause + Seconds(1),
      .count = count};
  const bool denied_for_long =
      refusal.kind == RefusalKind::Denied && now - refusals.since >= kLongestDenial;
  if (refusal.kind == RefusalKind::Invalid || denied_for_long) {
    refusals.rejection =
        "The API server refuses this pod. Correct spec.template and submit the task again: " +
        excerpt(refusal.message);
  } else if (earlier) {
    refusals.rejection = earlier->rejection;
  }
  return refusals;
}

}  // namespace taskworker
