#include "cli/views/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "api/limits.hpp"
#include "cli/output/table.hpp"
#include "core/lifecycle/gang.hpp"

namespace taskworker::cli {
namespace {

struct GrantedHold {
  Grant grant;
  Timeline::Hold hold;
};

// What one owner's tasks did, at any time.
struct History {
  std::vector<GrantedHold> holds;
  std::vector<Period> waits;
  std::vector<Time> preemptions;
};

Period period_from(Time begin, Time end) { return {begin, std::max(begin, end)}; }

Timeline::Hold hold_of(const Attempt& attempt, const std::string& task, Time now) {
  const Time end = attempt.freed_at.value_or(attempt.evidence ? attempt.evidence->at : now);
  Timeline::Hold hold{.task = task, .held = period_from(attempt.granted_at, end)};
  // Nobody knows whether a fenced worker still runs, so that time does not count as use.
  const Time known_until = attempt.fenced_at.value_or(end);
  hold.running = period_from(attempt.started_at.value_or(end),
                             std::min(attempt.finished_at.value_or(end), known_until));
  if (attempt.fenced_at || !attempt.fence_reason.empty())
    hold.fenced = period_from(known_until, end);
  if (attempt.use) hold.utilisation_percent = std::clamp(attempt.use->utilisation_percent, 0, 100);
  hold.preempted = attempt.stop && attempt.stop->reason == Reason::Preempted;
  return hold;
}

void add_to_history(History& history, const Task& task, Time now) {
  const TaskStatus& status = task.status;
  Time waits_from = task.created_at;
  // The first attempt overwrites the record of when a reservation began.
  if (status.allocation && status.attempts.empty() &&
      (status.reservation || status.reservation_ended_at)) {
    const Time granted = status.allocation->granted_at;
    const Period held =
        period_from(granted, status.reservation ? now : *status.reservation_ended_at);
    history.waits.push_back(period_from(waits_from, granted));
    history.holds.push_back({status.allocation->grant, {.task = task.ref.path(), .held = held}});
  }
  waits_from = status.reservation_ended_at.value_or(waits_from);

  int previous = 0;
  for (const Gang gang : gangs(status)) {
    // A status forgets its oldest attempts, and the gap that they leave was no wait.
    if (std::exchange(previous, gang.front().number) == gang.front().number - 1) {
      history.waits.push_back(period_from(waits_from, gang.front().granted_at));
    }
    std::optional<Time> preempted_at;
    for (const Attempt& attempt : gang) {
      const Timeline::Hold hold = hold_of(attempt, task.ref.path(), now);
      history.holds.push_back({attempt.grant, hold});
      waits_from = std::max(waits_from, hold.held.end);
      if (hold.preempted) preempted_at = hold.held.end;
    }
    if (preempted_at) history.preemptions.push_back(*preempted_at);
  }
  if (status.phase == Phase::Queued && !status.reservation) {
    history.waits.push_back(period_from(waits_from, now));
  } else if (status.finished_at &&
             (!status.allocation || status.why.reason == Reason::QueueTimeout)) {
    history.waits.push_back(period_from(waits_from, *status.finished_at));
  }
}

std::map<std::string, History> histories_in(const Survey& survey) {
  std::map<std::string, History> histories;
  for (const Task& task : survey.tasks) {
    if (task.status.requested_gpus == 0) continue;
    const std::string& owner = task.spec->owner.empty() ? task.ref.name : task.spec->owner;
    add_to_history(histories[survey.ns.empty() ? task.ref.ns + "/" + owner : owner], task,
                   survey.at);
  }
  return histories;
}

Period extent_of(const std::map<std::string, History>& histories, Time now) {
  std::optional<Period> all;
  const auto cover = [&](Period each) {
    all = all ? Period{std::min(all->begin, each.begin), std::max(all->end, each.end)} : each;
  };
  for (const auto& [name, history] : histories) {
    std::ranges::for_each(history.waits, cover);
    for (const GrantedHold& each : history.holds) cover(each.hold.held);
  }
  return all.value_or(Period{now, now});
}

// Gives each hold its part inside the window, and returns the totals.
Timeline::Owner cut_to_window(const std::string& name, History& history, Period window) {
  const auto outside = [&](Period each) {
    return each.end < window.begin || each.begin > window.end;
  };
  std::erase_if(history.waits, outside);
  std::erase_if(history.holds, [&](const GrantedHold& each) { return outside(each.hold.held); });
  Timeline::Owner owner{.name = name, .waits = history.waits};
  for (const Time at : history.preemptions) owner.preemptions += outside({at, at}) ? 0 : 1;
  for (auto& [grant, hold] : history.holds) {
    hold.held = hold.held.within(window);
    hold.running = hold.running.within(hold.held);  // A node's clock may differ from ours.
    if (hold.fenced) hold.fenced = hold.fenced->within(hold.held);
    // A pod that Kubernetes has not placed holds no node's GPUs.
    grant.load.gpus =
        grant.node.empty() ? 0 : std::min<std::int64_t>(grant.load.gpus, api::kMaxGpusOnNode);
    const auto gpu_seconds = [gpus = grant.load.gpus](Period each) {
      return static_cast<double>(gpus * each.length().count());
    };
    owner.held_gpu_seconds += gpu_seconds(hold.held);
    owner.used_gpu_seconds += gpu_seconds(hold.running) * hold.busy();
  }
  return owner;
}

class NodeLanes {
 public:
  // Holds must come in the order of their starts.
  void add(const Grant& grant, const Timeline::Hold& hold) {
    const rv1::IdSet ids = grant.gpus.lowest(grant.load.gpus);
    for (const rv1::Id id : ids) numbered_[id].push_back(hold);
    std::int64_t left = grant.load.gpus - std::ssize(ids);
    for (std::size_t index = 0; left > 0; ++index) {
      if (index == unnumbered_.size()) unnumbered_.emplace_back();
      auto& holds = unnumbered_[index];
      if (!holds.empty() && holds.back().held.end > hold.held.begin) continue;
      holds.push_back(hold);
      --left;
    }
  }

  // Holds with no IDs were on some of these GPUs too, so that many are not added again.
  void add_idle(const rv1::IdSet& all) {
    std::size_t taken = unnumbered_.size();
    for (const rv1::Id id : all) {
      if (numbered_.contains(id)) continue;
      if (taken > 0) {
        --taken;
      } else {
        numbered_.try_emplace(id);
      }
    }
  }

  void append_to(std::vector<Timeline::Lane>& lanes, const std::string& node) const {
    for (const auto& holds : unnumbered_) lanes.push_back({node, std::nullopt, holds});
    for (const auto& [id, holds] : numbered_) lanes.push_back({node, id, holds});
  }

 private:
  std::map<rv1::Id, std::vector<Timeline::Hold>> numbered_;
  std::vector<std::vector<Timeline::Hold>> unnumbered_;
};

std::vector<Timeline::Lane> lanes_for(std::vector<GrantedHold> holds, const Survey& survey) {
  std::ranges::stable_sort(holds, {}, [](const GrantedHold& each) {
    return std::pair(each.hold.held.begin, each.hold.held.end);
  });
  std::map<std::string, NodeLanes> nodes;
  for (const auto& [grant, hold] : holds) nodes[grant.node].add(grant, hold);
  for (const NodeInventory& each : survey.inventories) {
    if (each.status) nodes[each.name].add_idle(each.status->total.gpus.lowest(api::kMaxGpusOnNode));
  }
  std::vector<Timeline::Lane> lanes;
  for (const auto& [name, node] : nodes) node.append_to(lanes, name);
  std::ranges::stable_sort(lanes, {},
                           [](const Timeline::Lane& lane) { return natural_order(lane.node); });
  return lanes;
}

}  // namespace

Period Period::within(Period other) const {
  return {std::clamp(begin, other.begin, other.end), std::clamp(end, other.begin, other.end)};
}

Timeline timeline_of(const Survey& survey, std::optional<Seconds> since) {
  std::map<std::string, History> histories = histories_in(survey);
  Timeline timeline{.window = since ? Period{survey.at - *since, survey.at}
                                    : extent_of(histories, survey.at)};
  timeline.window.end = std::max(timeline.window.end, timeline.window.begin + Seconds(1));
  std::vector<GrantedHold> holds;
  for (auto& [name, history] : histories) {
    Timeline::Owner owner = cut_to_window(name, history, timeline.window);
    if (history.holds.empty() && history.waits.empty()) continue;
    for (GrantedHold& each : history.holds) {
      each.hold.owner = timeline.owners.size();
      holds.push_back(std::move(each));
    }
    timeline.owners.push_back(std::move(owner));
  }
  timeline.lanes = lanes_for(std::move(holds), survey);
  return timeline;
}

Timeline with_fewer_owners(Timeline timeline, std::size_t most) {
  if (timeline.owners.size() <= most) return timeline;
  const std::vector<Timeline::Owner> all = std::exchange(timeline.owners, {});
  std::vector<std::size_t> kept(all.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::ranges::stable_sort(kept, {},
                           [&](std::size_t index) { return -all[index].held_gpu_seconds; });
  kept.resize(most - 1);
  std::ranges::sort(kept);

  const auto place_of = [&](std::size_t index) {
    return std::ranges::find(kept, index) - kept.begin();
  };
  timeline.owners.resize(most);
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Timeline::Owner& each = all[index];
    Timeline::Owner& sum = timeline.owners[place_of(index)];
    sum.name = each.name;
    sum.held_gpu_seconds += each.held_gpu_seconds;
    sum.used_gpu_seconds += each.used_gpu_seconds;
    sum.preemptions += each.preemptions;
    sum.waits.insert(sum.waits.end(), each.waits.begin(), each.waits.end());
  }
  timeline.owners.back().name = fmt::format("{} others", all.size() - kept.size());
  for (Timeline::Lane& lane : timeline.lanes) {
    for (Timeline::Hold& hold : lane.holds) hold.owner = place_of(hold.owner);
  }
  return timeline;
}

}  // namespace taskworker::cli
