#include "core/scheduler/queue.hpp"

#include <algorithm>
#include <ranges>

#include "core/scheduler/diagnosis.hpp"

namespace taskworker {
namespace {

// How a task stands to its namespace's limit.
enum class Allowance { Within, OnceWorkersFinish, Beyond };

Allowance allowance(const Fleet& fleet, const std::string& tenant, const SchedulingSpec& needs,
                    const std::map<std::string, std::int64_t>& kept) {
  const GpuShare* share = lookup(fleet.shares(), tenant);
  if (!share || !share->limit || needs.all_gpus() == 0) return Allowance::Within;
  const Ledger::Holdings held = fleet.ledger().holdings(tenant);
  const std::int64_t* for_others = lookup(kept, tenant);
  const std::int64_t room = *share->limit - (for_others ? *for_others : 0);
  if (held.gpus + needs.all_gpus() <= room) return Allowance::Within;
  return held.stuck + needs.all_gpus() <= *share->limit ? Allowance::OnceWorkersFinish
                                                        : Allowance::Beyond;
}

}  // namespace

bool Queue::put(const CreationOrder& creation_order, int priority, const SchedulingSpec& needs,
                const std::string& tenant) {
  const Ticket ticket{-std::int64_t{priority}, creation_order};
  if (const Entry* known = lookup(entries_, creation_order.task);
      known && known->ticket == ticket) {
    const Kind& kind = known->line->first;
    if (kind.tenant == tenant && kind.needs == needs) return false;
  }

  remove(creation_order.task);
  const auto [line, added] = lines_.try_emplace({tenant, needs});
  auto& tickets = line->second.tickets;
  Heads& heads = heads_[tenant];
  if (added) {
    gpus_asked_.insert(needs.load.gpus);
    count(evicts_below_, needs.evicts_below, 1);
  } else {
    heads.erase(*tickets.begin());
  }
  tickets.insert(ticket);
  heads.emplace(*tickets.begin(), line);
  line->second.newcomers.insert(creation_order.task);
  unexplained_.insert(creation_order.task);
  entries_.emplace(creation_order.task, Entry{ticket, line});
  return true;
}

bool Queue::remove(const Uid& task) {
  const auto removed = entries_.extract(task);
  if (!removed) return false;
  const auto& [ticket, line] = removed.mapped();
  auto& tickets = line->second.tickets;
  const auto heads = heads_.find(line->first.tenant);
  heads->second.erase(ticket);
  tickets.erase(ticket);
  line->second.newcomers.erase(removed.key());
  unexplained_.erase(removed.key());
  if (nominee_ == removed.key()) nominee_.reset();
  if (!tickets.empty()) {
    heads->second.emplace(*tickets.begin(), line);
    return true;
  }
  gpus_asked_.erase(gpus_asked_.find(line->first.needs.load.gpus));
  count(evicts_below_, line->first.needs.evicts_below, -1);
  lines_.erase(line);
  if (heads->second.empty()) heads_.erase(heads);
  return true;
}

const Wait* Queue::why(const Uid& task) const {
  const Entry* entry = lookup(entries_, task);
  if (!entry) return nullptr;
  const Line& line = entry->line->second;
  return line.why && !line.newcomers.contains(task) ? &*line.why : nullptr;
}

std::vector<Uid> Queue::front(const Fleet& fleet) const {
  constexpr int kFew = 16;
  const Listener nobody;
  const Pass pass{fleet, nobody};
  std::map<std::pair<std::int64_t, Ticket>, Uid> ordered;
  for (const auto& [tenant, heads] : heads_) {
    int lines = 0;
    for (const auto& [head, line] : heads) {
      const auto& why = line->second.why;
      if (why && why->reason == Reason::FitsNowhere) continue;
      if (head.rank != -kFirst && ++lines > kFew) break;
      for (const Ticket& ticket : line->second.tickets | std::views::take(kFew)) {
        const Uid& task = ticket.creation_order.task;
        if (this->why(task)) ordered[{place_of({ticket, line}, pass).rank, ticket}] = task;
      }
    }
  }
  std::vector<Uid> tasks;
  for (auto& [place, task] : ordered) tasks.push_back(std::move(task));
  return tasks;
}

void Queue::schedule(const Fleet& fleet, std::size_t limit, const Listener& listener) {
  if (lines_.empty() || limit == 0) return;
  Pass pass{fleet, listener};
  if (out_of_gpus(fleet)) return explain_the_rest(pass);

  std::map<Place, std::string> next;
  for (const auto& [tenant, heads] : heads_) next.emplace(place_of(*heads.begin(), pass), tenant);
  while (!next.empty() && limit > 0) {
    if (out_of_gpus(fleet)) return explain_the_rest(pass);
    const auto turn = next.extract(next.begin());
    const Ticket ticket = entries_.at(turn.key().creation_order.task).ticket;
    const Uid& task = ticket.creation_order.task;
    if (try_to_grant(task, *entries_.at(task).line, pass)) --limit;

    const Heads* heads = lookup(heads_, turn.mapped());
    if (!heads) continue;
    const auto following = heads->upper_bound(ticket);
    if (following != heads->end()) next.emplace(place_of(*following, pass), turn.mapped());
  }
}

Queue::Place Queue::place_of(const Heads::value_type& head, const Pass& pass) const {
  const auto& [ticket, line] = head;
  const std::string& tenant = line->first.tenant;
  const Entry* nominee = nominee_ ? &entries_.at(*nominee_) : nullptr;
  const bool favoured = nominee && nominee->line->first.tenant == tenant &&
                        ticket.rank == nominee->ticket.rank && ticket <= nominee->ticket;
  int priority = static_cast<int>(-ticket.rank);
  if (!tenant.empty() && priority != kFirst) {
    priority = priority_across_namespaces(priority, lookup(pass.fleet.shares(), tenant));
  }
  const auto& use_of = pass.listener.use_of;
  return {-std::int64_t{priority}, !favoured, use_of ? use_of(tenant) : 0, ticket.creation_order};
}

bool Queue::out_of_gpus(const Fleet& fleet) const {
  const Fleet::Order& order = fleet.order();
  return !passthrough_ &&
         (order.empty() || order.rbegin()->second->free.load.gpus < *gpus_asked_.begin());
}

bool Queue::try_to_grant(const Uid& task, Lines::value_type& entry, Pass& pass) {
  const auto& [tenant, needs] = entry.first;
  const bool allowed = allowance(pass.fleet, tenant, needs, pass.kept) == Allowance::Within;
  std::vector<Grant> grants;
  if (allowed && passthrough_) {
    grants.push_back({.load = needs.load});
  } else if (allowed && !entry.second.hopeless(pass.fleet)) {
    grants = place(pass.fleet, needs, pass.nominations);
  }
  if (!grants.empty()) {
    remove(task);
    pass.listener.granted(task, std::move(grants));
    return true;
  }

  const auto keeps_idle_gpus = [](const Nominations::value_type& nominate) {
    return nominate.first->free.load.gpus > 0 && !nominate.second.gpus.empty();
  };
  const bool first_to_keep_any = std::ranges::none_of(pass.nominations, keeps_idle_gpus);
  turn_down(entry, pass);
  if (nominee_ == task && !(allowed && entry.second.attainable)) nominee_.reset();
  if (!nominee_ && first_to_keep_any && std::ranges::any_of(pass.nominations, keeps_idle_gpus)) {
    nominee_ = task;
  }
  return false;
}

void Queue::turn_down(Lines::value_type& entry, Pass& pass) {
  const Fleet& fleet = pass.fleet;
  const auto& [tenant, needs] = entry.first;
  Line& line = entry.second;
  const bool judged = line.judged_in == fleet.generation();
  const Allowance allowed = allowance(fleet, tenant, needs, pass.kept);
  const bool at_limit = allowed != Allowance::Within;

  if (!line.hopeless(fleet)) {
    Nominations unused;  // Nothing stands idle for a task that could not take it.
    line.attainable =
        allowed != Allowance::Beyond &&
        (passthrough_ || await_room(fleet, needs, at_limit ? unused : pass.nominations));
  }
  // Also while it only waits for a node, or smaller tasks would use up the limit elsewhere.
  if (line.attainable) pass.kept[tenant] += needs.all_gpus();

  // It keeps this reason, or each release would rewrite the status of the whole line.
  if (!judged || (at_limit && !line.limit_met)) {
    const GpuShare* share = lookup(fleet.shares(), tenant);
    const auto limit = share ? share->limit : std::nullopt;
    line.limit_met = at_limit || line.limit_met == limit ? limit : std::nullopt;
    line.judged_in = fleet.generation();
    Wait why = allowed == Allowance::Beyond ? Wait(explain_limit(*share, needs, false))
               : !line.attainable           ? explain_no_room(fleet, needs)
               : line.limit_met             ? Wait(explain_limit(*share, needs, true))
                                            : Wait(explain_busy(needs));
    if (line.why != why) {
      line.why = std::move(why);
      for (const Ticket& ticket : line.tickets) line.newcomers.insert(ticket.creation_order.task);
    }
  }
  for (const Uid& task : std::exchange(line.newcomers, {})) {
    unexplained_.erase(task);
    pass.listener.explained(task);
  }
}

// With nothing left to grant, the order makes no difference.
void Queue::explain_the_rest(Pass& pass) {
  const auto explain = [&](Lines::value_type& entry) {
    Pass alone{pass.fleet, pass.listener};
    turn_down(entry, alone);
  };
  if (std::exchange(explained_in_, pass.fleet.generation()) != pass.fleet.generation()) {
    for (auto& entry : lines_) explain(entry);
  }
  while (!unexplained_.empty()) explain(*entries_.at(*unexplained_.begin()).line);
}

}  // namespace taskworker
