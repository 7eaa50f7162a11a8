#include "core/scheduler/preemption.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

namespace taskworker {
namespace {

using Victims = std::vector<const Hold*>;

constexpr int kMostSteps = 1024;  // On one node: enough for every choice among ten unlike workers.

struct Cost {
  int priority = std::numeric_limits<int>::min();
  std::int64_t gpus = 0;
  std::int64_t tasks = 0;
  std::int64_t seconds = 0;  // Of work, beyond the least run time.
  bool evicts = false;
  bool waits = false;

  auto operator<=>(const Cost&) const = default;
};

// One way to make room on one node.
struct Option {
  const Host* host = nullptr;
  Victims victims;
  Cost cost;
};

void give_back(Portion& room, const Host& host, const Hold& hold) {
  room.gpus |= (hold.grant.gpus & host.total.gpus) - host.inventory.taken;
  room.cores |= hold.grant.cores & host.total.cores;
  room.load += hold.grant.load;
}

bool spans_nodes(const Hold* hold) { return hold->preemptible->all_gpus > hold->grant.load.gpus; }

bool includes(const Victims& victims, const Hold& hold) {
  return std::ranges::any_of(victims,
                             [&](const Hold* each) { return each->task.uid == hold.task.uid; });
}

// Whom a task may stop.
class Rights {
 public:
  Rights(const Fleet& fleet, const Preemptor& preemptor, const PreemptionPass& pass)
      : fleet_(fleet),
        preemptor_(preemptor),
        pass_(pass),
        share_(lookup(fleet.shares(), preemptor.ns)),
        wanted_(held_by(preemptor.ns) + preemptor.needs.all_gpus()) {}

  // How many GPUs its own namespace must give up, to stay within its limit.
  [[nodiscard]] std::int64_t excess() const {
    const bool limited = share_ && share_->limit && preemptor_.needs.all_gpus() > 0;
    return limited ? std::max<std::int64_t>(wanted_ - *share_->limit, 0) : 0;
  }

  [[nodiscard]] bool over(const std::string& ns, int priority, const Victims& so_far = {}) const {
    if (preemptor_.needs.load.gpus == 0) return false;
    if (fleet_.shares().empty() || ns == preemptor_.ns) return priority < preemptor_.priority;
    if (excess() > 0) return false;
    const GpuShare* theirs = lookup(fleet_.shares(), ns);
    const auto order = priority_across_namespaces(priority, theirs) <=>
                       priority_across_namespaces(preemptor_.priority, share_);
    if (std::is_neq(order)) return std::is_lt(order);
    std::int64_t held = held_by(ns);
    for (const Hold* victim : so_far) {
      if (victim->task.ns == ns) held -= victim->preemptible->all_gpus;
    }
    // The larger of the two shares shrinks with each such step, so none is ever undone.
    return wanted_ * (theirs ? theirs->weight : 1) < held * (share_ ? share_->weight : 1);
  }

 private:
  [[nodiscard]] std::int64_t held_by(const std::string& ns) const {
    const Ledger::Holdings holdings = fleet_.ledger().holdings(ns);
    const std::int64_t* shift = lookup(pass_.shifts, ns);
    return holdings.gpus - holdings.leaving + (shift ? *shift : 0);
  }

  const Fleet& fleet_;
  const Preemptor& preemptor_;
  const PreemptionPass& pass_;
  const GpuShare* share_;
  std::int64_t wanted_;
};

// What a node has for the task, beside what is kept for others.
class Room {
 public:
  Room(const Fleet& fleet, const SchedulingSpec& needs, const PreemptionPass& pass)
      : neighbours_(fleet.neighbours_by_node()), needs_(needs), pass_(pass) {}

  [[nodiscard]] bool leaves(const Hold& hold) const {
    return hold.leaving || (!pass_.stopping.empty() && pass_.stopping.contains(hold.task.uid));
  }

  [[nodiscard]] Portion now(const Host& host, bool evicting) const {
    return less_kept(host, spare(host, evicting));
  }

  [[nodiscard]] Portion after(const Host& host, const Victims& victims, bool evicting) const {
    Portion room = spare(host, evicting);
    for (const Hold* hold : host.yielding) {
      if (leaves(*hold) || includes(victims, *hold)) give_back(room, host, *hold);
    }
    return less_kept(host, std::move(room));
  }

  // kube-scheduler evicts the lowest first, and must not get as far as a worker.
  [[nodiscard]] Resources evictable(const Host& host) const {
    if (!neighbours_.any_below(needs_.evicts_below)) return {};
    const int below = *needs_.evicts_below;
    Resources load =
        neighbours_.on(host.node.name, std::min(below, host.lowest_pod_priority.value_or(below)));
    if (host.inventory.binding != Binding::DevicePlugin) load.gpus = 0;
    return load;
  }

 private:
  [[nodiscard]] Portion spare(const Host& host, bool evicting) const {
    Portion room = host.spare;
    if (evicting) room.load += evictable(host);
    return room;
  }

  [[nodiscard]] Portion less_kept(const Host& host, Portion room) const {
    if (const Portion* kept = lookup(pass_.kept, &host)) room -= *kept;
    return room;
  }

  const Neighbours& neighbours_;
  const SchedulingSpec& needs_;
  const PreemptionPass& pass_;
};

class Planner {
 public:
  Planner(const Fleet& fleet, const Preemptor& preemptor, PreemptionPass& pass)
      : needs_(preemptor.needs),
        pass_(pass),
        rights_(fleet, preemptor, pass),
        room_(fleet, needs_, pass) {}

  std::optional<PreemptionPlan> among(const std::vector<const Host*>& hosts) {
    // A share may allow the victims on two nodes only one at a time, so a gang has some to spare.
    const auto enough = static_cast<std::size_t>(2 * needs_.nodes - 1);
    std::map<std::string_view, std::vector<Option>> domains;  // Each from its cheapest up.
    for (const Host* host : hosts) {
      const std::string* value = lookup(host->node.labels, needs_.topology_key);
      auto& options = domains[value ? std::string_view(*value) : ""];
      auto option = option_on(
          *host, {},
          options.size() < enough ? std::nullopt : std::optional(options[enough - 1].cost));
      if (!option) continue;
      const auto place = std::ranges::upper_bound(options, option->cost, {}, &Option::cost);
      options.insert(place, *std::move(option));
    }
    std::optional<std::pair<Cost, PreemptionPlan>> cheapest;
    for (auto& [value, options] : domains) {
      auto plan = combine(std::move(options));
      if (plan && (!cheapest || plan->first < cheapest->first)) cheapest = std::move(plan);
    }
    return cheapest ? std::optional(std::move(cheapest->second)) : std::nullopt;
  }

 private:
  [[nodiscard]] Cost cost_of(const Victims& victims) const {
    Cost cost;
    for (const Hold* victim : victims) add(cost, *victim->preemptible);
    return cost;
  }

  void add(Cost& cost, const Preemptible& victim) const {
    cost.priority = std::max(cost.priority, victim.priority);
    cost.gpus += victim.all_gpus;
    ++cost.tasks;
    cost.seconds += (pass_.ran_since - victim.since).count();
  }

  [[nodiscard]] bool suffice(const Victims& victims, const Host& host, int part) const {
    return cost_of(victims).gpus * needs_.nodes >= rights_.excess() * part &&
           has_room(host, room_.after(host, victims, true), needs_);
  }

  // No victims among the sorted candidates cost less than this, if it takes `lacking` more GPUs.
  [[nodiscard]] Cost least_cost(std::int64_t lacking) {
    Cost least{.gpus = lacking};
    std::int64_t found = 0;
    std::int64_t largest = 1;
    seconds_.clear();
    for (const Hold* each : candidates_) {
      const Preemptible& terms = *each->preemptible;
      if (found >= lacking && terms.priority > least.priority) break;
      least.priority = terms.priority;
      found += each->grant.load.gpus;
      largest = std::max(largest, terms.all_gpus);
      seconds_.push_back((pass_.ran_since - terms.since).count());
    }
    least.tasks = std::min((lacking + largest - 1) / largest, std::ssize(seconds_));
    std::ranges::sort(seconds_);
    least.seconds = std::reduce(seconds_.begin(), seconds_.begin() + least.tasks);
    return least;
  }

  // Whether an earlier candidate, which costs no more and would do as well, has been passed over.
  [[nodiscard]] bool has_better(std::size_t index, const Victims& victims) const {
    const Hold& hold = *candidates_[index];
    return needs_.demand.gpu_memory_mib == 0 &&
           std::ranges::any_of(candidates_ | std::views::take(index), [&](const Hold* other) {
             return other->grant.load == hold.grant.load && other->task.ns == hold.task.ns &&
                    other->preemptible->all_gpus == hold.preemptible->all_gpus &&
                    std::ranges::count(victims, other) == 0;
           });
  }

  // Tries every way to add candidates from `next` on that could be cheaper than `best`.
  void search(const Host& host, int part, Victims& victims, std::size_t next,
              std::optional<Option>& best) {
    const Cost cost = cost_of(victims);
    if (best && cost >= best->cost) return;
    if (suffice(victims, host, part)) {
      best = {&host, victims, cost};
      return;
    }
    for (; next < candidates_.size() && --steps_left_ > 0; ++next) {
      const Hold& hold = *candidates_[next];
      if (has_better(next, victims) ||
          !rights_.over(hold.task.ns, hold.preemptible->priority, victims)) {
        continue;
      }
      victims.push_back(&hold);
      search(host, part, victims, next + 1, best);
      victims.pop_back();
    }
  }

  // Its victims include those `chosen` for the `part - 1` nodes before it.
  std::optional<Option> option_on(const Host& host, const Victims& chosen,
                                  const std::optional<Cost>& to_beat, int part = 1) {
    candidates_.clear();
    std::int64_t lacking = needs_.load.gpus - host.spare.load.gpus - room_.evictable(host).gpus;
    for (const Hold* hold : host.yielding) {
      if (room_.leaves(*hold) || includes(chosen, *hold)) {
        lacking -= hold->grant.load.gpus;
      } else if (const Preemptible& terms = *hold->preemptible;
                 rights_.over(hold->task.ns, terms.priority, chosen)) {
        if (terms.since <= pass_.ran_since) {
          candidates_.push_back(hold);
        } else {
          pass_.next_start = std::min(terms.since, pass_.next_start.value_or(terms.since));
        }
      }
    }
    std::ranges::sort(candidates_, {}, [](const Hold* each) {
      return std::pair(each->preemptible->priority, -each->preemptible->since.time_since_epoch());
    });
    // One gang can make room on several nodes, for the price of one.
    const bool may_be_shared = needs_.nodes > 1 && std::ranges::any_of(candidates_, spans_nodes);
    if (lacking > 0 && candidates_.empty()) return std::nullopt;
    if (lacking > 0 && to_beat && !may_be_shared && least_cost(lacking) >= *to_beat)
      return std::nullopt;
    if (host.closed || misfit(host, needs_) != Misfit::None) return std::nullopt;

    Victims victims = chosen;
    victims.insert(victims.end(), candidates_.begin(), candidates_.end());
    if (!suffice(victims, host, part)) return std::nullopt;

    victims = chosen;
    steps_left_ = kMostSteps;
    std::optional<Option> best;
    search(host, part, victims, 0, best);
    if (!best) return std::nullopt;
    best->cost.evicts = !has_room(host, room_.after(host, best->victims, false), needs_);
    best->cost.waits =
        host.resting || host.awaits_agent || !has_room(host, room_.now(host, true), needs_);
    return best;
  }

  // The cheapest node first. Its victims may have members on the others.
  std::optional<std::pair<Cost, PreemptionPlan>> combine(std::vector<Option> options) {
    PreemptionPlan plan;
    std::vector<const Host*> hosts;
    Cost total;
    while (std::ssize(hosts) < needs_.nodes) {
      if (options.empty()) return std::nullopt;
      const auto shared = [&](const Option& option) {
        return std::ranges::any_of(option.host->yielding,
                                   [&](const Hold* each) { return includes(plan.victims, *each); });
      };
      const bool has_gang = std::ranges::any_of(plan.victims, spans_nodes);
      const auto next = std::ranges::min_element(options, {}, [&](const Option& option) {
        return std::pair(!(has_gang && shared(option)), option.cost);
      });
      const Host& host = *next->host;
      options.erase(next);
      const auto option = option_on(host, plan.victims, {}, static_cast<int>(hosts.size()) + 1);
      if (!option) continue;
      hosts.push_back(&host);
      plan.victims = option->victims;
      total.evicts = total.evicts || option->cost.evicts;
      total.waits = total.waits || option->cost.waits;
    }
    // Later nodes, or a search that was cut short, can leave one needless.
    for (std::size_t index = plan.victims.size(); index-- > 0;) {
      Victims fewer = plan.victims;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
      const auto fits = [&](const Host* host) { return suffice(fewer, *host, needs_.nodes); };
      if (std::ranges::all_of(hosts, fits)) plan.victims = std::move(fewer);
    }
    std::ranges::sort(hosts, {}, [](const Host* host) { return host->inventory.rank; });
    for (const Host* host : hosts) {
      plan.nodes.push_back(host->node.name);
      if (plan.victims.empty() && total.evicts && !total.waits)
        plan.grants.push_back(grant_on(*host, room_.now(*host, true), needs_));
    }
    for (const Hold* victim : plan.victims) add(total, *victim->preemptible);
    return std::pair(total, std::move(plan));
  }

  const SchedulingSpec& needs_;
  PreemptionPass& pass_;
  Rights rights_;
  Room room_;
  int steps_left_ = 0;
  // Of one node. They are members, so that a scan allocates nothing.
  Victims candidates_;
  std::vector<std::int64_t> seconds_;
};

}  // namespace

void PreemptionPass::stop(const Uid& task, const std::string& ns, std::int64_t gpus) {
  if (stopping.insert(task).second) shifts[ns] -= gpus;
}

void PreemptionPass::keep(const Fleet& fleet, const Preemptor& preemptor,
                          const PreemptionPlan& plan) {
  const SchedulingSpec& needs = preemptor.needs;
  for (const Hold* victim : plan.victims)
    stop(victim->task.uid, victim->task.ns, victim->preemptible->all_gpus);
  shifts[preemptor.ns] += needs.all_gpus();
  for (const std::string& name : plan.nodes) {
    const Host& host = fleet.hosts().at(name);
    const Grant grant = grant_on(host, Room(fleet, needs, *this).after(host, {}, true), needs);
    Portion& portion = kept[&host];
    portion.gpus |= grant.gpus;
    portion.cores |= grant.cores;
    portion.load += grant.load;
  }
}

bool may_preempt(const Fleet& fleet, const Preemptor& preemptor, const PreemptionPass& pass) {
  const Rights rights(fleet, preemptor, pass);
  return fleet.neighbours_by_node().any_below(preemptor.needs.evicts_below) ||
         std::ranges::any_of(fleet.ledger().preemptible(), [&](const auto& entry) {
           return rights.over(entry.first.first, entry.first.second);
         });
}

std::optional<PreemptionPlan> plan_preemption(const Fleet& fleet, const Preemptor& preemptor,
                                              PreemptionPass& pass) {
  Planner planner(fleet, preemptor, pass);
  std::vector<const Host*> hosts;
  for (const std::string& name : preemptor.needs.nominated) {
    if (const Host* host = lookup(fleet.hosts(), name)) hosts.push_back(host);
  }
  if (auto plan = planner.among(hosts); plan && plan->victims.empty()) return plan;
  hosts.clear();
  for (const auto& [name, host] : fleet.hosts()) hosts.push_back(&host);
  return planner.among(hosts);
}

}  // namespace taskworker
