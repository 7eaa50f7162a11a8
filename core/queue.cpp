#include "core/queue.hpp"

#include <algorithm>

#include "core/diagnosis.hpp"

namespace taskworker {
namespace {

// How a task stands to its namespace's limit.
enum class Allowance { Within, OnceWorkersFinish, Beyond };

Allowance allowance(const Fleet& fleet, const std::string& tenant, const Needs& needs,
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

bool Queue::put(const Seniority& seniority, int priority, const Needs& needs,
                const std::string& tenant) {
  const Ticket ticket{-std::int64_t{priority}, seniority};
  if (const Entry* known = lookup(entries_, seniority.task); known && known->ticket == ticket) {
    const Kind& kind = known->line->first;
    if (kind.tenant == tenant && kind.needs == needs) return false;
  }

  remove(seniority.task);
  const auto [line, added] = lines_.try_emplace({tenant, needs});
  auto& tickets = line->second.tickets;
  Heads& heads = heads_[tenant];
  if (added) {
    gpus_asked_.insert(needs.load.gpus);
  } else {
    heads.erase(*tickets.begin());
  }
  tickets.insert(ticket);
  heads.emplace(*tickets.begin(), line);
  line->second.newcomers.insert(seniority.task);
  unexplained_.insert(seniority.task);
  entries_.emplace(seniority.task, Entry{ticket, line});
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
  if (favourite_ == removed.key()) favourite_.reset();
  if (!tickets.empty()) {
    heads->second.emplace(*tickets.begin(), line);
    return true;
  }
  gpus_asked_.erase(gpus_asked_.find(line->first.needs.load.gpus));
  lines_.erase(line);
  if (heads->second.empty()) heads_.erase(heads);
  return true;
}

const Explanation* Queue::why(const Uid& task) const {
  const Entry* entry = lookup(entries_, task);
  if (!entry) return nullptr;
  const Line& line = entry->line->second;
  return line.why && !line.newcomers.contains(task) ? &*line.why : nullptr;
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
    const Ticket ticket = entries_.at(turn.key().seniority.task).ticket;
    const Uid& task = ticket.seniority.task;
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
  const Entry* favourite = favourite_ ? &entries_.at(*favourite_) : nullptr;
  const bool favoured = favourite && favourite->line->first.tenant == tenant &&
                        ticket.rank == favourite->ticket.rank && ticket <= favourite->ticket;
  int priority = static_cast<int>(-ticket.rank);
  if (!tenant.empty() && priority != kFirst) {
    priority = priority_across_namespaces(priority, lookup(pass.fleet.shares(), tenant));
  }
  const auto& use_of = pass.listener.use_of;
  return {-std::int64_t{priority}, !favoured, use_of ? use_of(tenant) : 0, ticket.seniority};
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
    grants = place(pass.fleet, needs, pass.earmarks);
  }
  if (!grants.empty()) {
    remove(task);
    pass.listener.granted(task, std::move(grants));
    return true;
  }

  const auto keeps_idle_gpus = [](const Earmarks::value_type& earmark) {
    return earmark.first->free.load.gpus > 0 && !earmark.second.gpus.empty();
  };
  const bool first_to_keep_any = std::ranges::none_of(pass.earmarks, keeps_idle_gpus);
  turn_down(entry, pass);
  if (favourite_ == task && !(allowed && entry.second.attainable)) favourite_.reset();
  if (!favourite_ && first_to_keep_any && std::ranges::any_of(pass.earmarks, keeps_idle_gpus)) {
    favourite_ = task;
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
    Earmarks unused;  // Nothing stands idle for a task that could not take it.
    line.attainable = allowed != Allowance::Beyond &&
                      (passthrough_ || await_room(fleet, needs, at_limit ? unused : pass.earmarks));
  }
  // Also while it only waits for a node, or smaller tasks would use up the limit elsewhere.
  if (line.attainable) pass.kept[tenant] += needs.all_gpus();

  // It keeps this reason, or each release would rewrite the status of the whole line.
  if (!judged || (at_limit && !line.limit_met)) {
    const GpuShare* share = lookup(fleet.shares(), tenant);
    const auto limit = share ? share->limit : std::nullopt;
    line.limit_met = at_limit || line.limit_met == limit ? limit : std::nullopt;
    line.judged_in = fleet.generation();
    Explanation why = allowed == Allowance::Beyond ? explain_limit(*share, needs, false)
                      : !line.attainable           ? explain_no_room(fleet, needs)
                      : line.limit_met             ? explain_limit(*share, needs, true)
                                                   : explain_busy(needs);
    if (line.why != why) {
      line.why = std::move(why);
      for (const Ticket& ticket : line.tickets) line.newcomers.insert(ticket.seniority.task);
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
