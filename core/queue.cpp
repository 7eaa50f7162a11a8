#include "core/queue.hpp"

#include "core/diagnosis.hpp"

namespace taskworker {

bool Queue::put(const Seniority& seniority, int priority, const Needs& needs) {
  const Ticket ticket{-std::int64_t{priority}, seniority};
  const Entry* known = lookup(entries_, seniority.task);
  if (known && known->ticket == ticket && known->line->first == needs) return false;

  remove(seniority.task);
  const auto [line, added] = lines_.try_emplace(needs);
  auto& tickets = line->second.tickets;
  if (added) {
    gpus_asked_.insert(needs.load.gpus);
  } else {
    heads_.erase(*tickets.begin());
  }
  tickets.insert(ticket);
  heads_.emplace(*tickets.begin(), line);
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
  heads_.erase(ticket);
  tickets.erase(ticket);
  line->second.newcomers.erase(removed.key());
  unexplained_.erase(removed.key());
  if (!tickets.empty()) {
    heads_.emplace(*tickets.begin(), line);
  } else {
    gpus_asked_.erase(gpus_asked_.find(line->first.load.gpus));
    lines_.erase(line);
  }
  return true;
}

const Explanation* Queue::why(const Uid& task) const {
  const Entry* entry = lookup(entries_, task);
  if (!entry) return nullptr;
  const Line& line = entry->line->second;
  return line.why && !line.newcomers.contains(task) ? &*line.why : nullptr;
}

void Queue::schedule(const Fleet& fleet, std::size_t limit, const Listener& listener) {
  Earmarks earmarks;
  for (auto head = heads_.begin(); head != heads_.end();) {
    if (limit == 0) return;
    if (out_of_gpus(fleet)) return explain_the_rest(fleet, listener);
    const Ticket ticket = head->first;
    auto& [needs, line] = *head->second;
    std::optional<Grant> grant;
    if (passthrough_) {
      grant = Grant{.load = needs.load};
    } else if (!line.hopeless(fleet)) {
      grant = place(fleet, needs, earmarks);
    }
    if (grant) {
      remove(ticket.seniority.task);
      listener.granted(ticket.seniority.task, std::move(*grant));
      --limit;
    } else {
      turn_down(needs, line, fleet, earmarks, listener);
    }
    head = heads_.upper_bound(ticket);
  }
}

bool Queue::out_of_gpus(const Fleet& fleet) const {
  const Fleet::Order& order = fleet.order();
  return !passthrough_ &&
         (order.empty() || order.rbegin()->second->free.load.gpus < *gpus_asked_.begin());
}

// With nothing left to grant, earmarks make no difference.
void Queue::explain_the_rest(const Fleet& fleet, const Listener& listener) {
  const auto explain = [&](Lines::value_type& entry) {
    Earmarks unused;
    turn_down(entry.first, entry.second, fleet, unused, listener);
  };
  if (std::exchange(explained_in_, fleet.generation()) != fleet.generation()) {
    for (auto& entry : lines_) explain(entry);
  }
  while (!unexplained_.empty()) explain(*entries_.at(*unexplained_.begin()).line);
}

void Queue::turn_down(const Needs& needs, Line& line, const Fleet& fleet, Earmarks& earmarks,
                      const Listener& listener) {
  if (!line.hopeless(fleet)) line.attainable = await_room(fleet, needs, earmarks);
  if (std::exchange(line.judged_in, fleet.generation()) != fleet.generation()) {
    Explanation why = line.attainable ? explain_busy(needs) : explain_no_room(fleet, needs);
    if (line.why != why) {
      line.why = std::move(why);
      for (const Ticket& ticket : line.tickets) line.newcomers.insert(ticket.seniority.task);
    }
  }
  for (const Uid& task : std::exchange(line.newcomers, {})) {
    unexplained_.erase(task);
    listener.explained(task);
  }
}

}  // namespace taskworker
