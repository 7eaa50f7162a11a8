#include "core/lifecycle/gang.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "core/lifecycle/outcome.hpp"

namespace taskworker {
namespace {

bool is_bound_to_fail(const Attempt& member) {
  if (member.evidence) return member.failure.has_value();
  if (member.exit) return !completed(member);
  // A pod that is being withdrawn may yet be bound, and go on.
  return member.stop && member.stop->reason != Reason::Unschedulable;
}

}  // namespace

std::vector<Gang> gangs(const TaskStatus& status) {
  std::vector<Gang> all;
  for (Gang rest = status.attempts; !rest.empty();) {
    std::size_t size = 1;
    while (size < rest.size() && rest[size].number == rest.front().number) ++size;
    all.push_back(rest.first(size));
    rest = rest.subspan(size);
  }
  return all;
}

Gang latest_gang(const TaskStatus& status) {
  const Gang all = status.attempts;
  std::size_t first = all.size();
  while (first > 0 && all[first - 1].number == all.back().number) --first;
  return all.subspan(first);
}

std::span<Attempt> latest_gang_to_edit(TaskStatus& status) {
  return std::span(status.attempts).last(latest_gang(status).size());
}

bool settled(Gang gang) {
  return std::ranges::all_of(gang, [](const Attempt& each) { return each.evidence.has_value(); });
}

Time settled_at(Gang gang) {
  Time last;
  for (const Attempt& member : gang) {
    if (member.evidence) last = std::max(last, member.evidence->at);
  }
  return last;
}

const Attempt* culprit(Gang gang) {
  // A member can also die of its peer's death before it is told to stop.
  const auto innocence = [](const Attempt& member) {
    return std::tuple(!member.failure, member.stop && member.stop->reason == Reason::PeerFailed,
                      member.finished_at.value_or(Time{}));
  };
  const auto found = std::ranges::min_element(gang, {}, innocence);
  return found != gang.end() && found->failure ? &*found : nullptr;
}

bool undisturbed(Gang gang) {
  const auto goes_on = [](const Attempt& member) {
    return !member.exit && !member.evidence && !member.freed_at;
  };
  const auto is_stopping = [](const Attempt& member) {
    return is_bound_to_fail(member) || (member.stop && !member.exit);
  };
  return std::ranges::any_of(gang, goes_on) && std::ranges::none_of(gang, is_stopping);
}

void stop_together(std::span<Attempt> gang, Time now) {
  const auto failing = std::ranges::find_if(gang, is_bound_to_fail);
  if (failing == gang.end()) return;
  for (Attempt& member : gang) {
    if (member.stop || member.exit || member.evidence) continue;
    member.stop = {
        Reason::PeerFailed,
        fmt::format("Member {} failed or could not start, so all are stopped.", failing->member),
        now};
  }
}

Explanation attributed(Explanation why, const Attempt& member, Gang gang) {
  if (gang.size() > 1) why.message = fmt::format("Member {}: {}", member.member, why.message);
  return why;
}

}  // namespace taskworker
