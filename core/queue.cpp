#include "core/queue.hpp"

#include "core/diagnosis.hpp"

namespace taskworker {

bool Queue::put(const Seniority& seniority, int priority, const Needs& needs) {
  const Ticket ticket{-std::int64_t{priority}, seniority};
  const Entry* known = lookup(entries_, seniority.task);
  if (known && known->ticket == ticket && known->line->first == needs) return false;

  remove(seniority.task);
  const auto line = lines_.try_emplace(needs).first;
  line->second.tickets.insert(ticket);
  line->second.newcomers.insert(seniority.task);
  entries_.emplace(seniority.task, Entry{ticket, line});
  return true;
}

bool Queue::remove(const Uid& task) {
  const auto removed = entries_.extract(task);
  if (!removed) return false;
  const auto& [ticket, line] = removed.mapped();
  line->second.tickets.erase(ticket);
  line->second.newcomers.erase(removed.key());
  if (line->second.tickets.empty()) lines_.erase(line);
  return true;
}

const Explanation* Queue::why(const Uid& task) const {
  const Entry* entry = lookup(entries_, task);
  if (!entry) return nullptr;
  const Line& line = entry->line->second;
  return line.why && !line.newcomers.contains(task) ? &*line.why : nullptr;
}

void Queue::schedule(const Fleet& fleet, std::size_t limit, const Listener& listener) {
  std::map<Ticket, Lines::iterator> heads;
  for (auto line = lines_.begin(); line != lines_.end(); ++line) {
    heads.emplace(*line->second.tickets.begin(), line);
  }

  Earmarks earmarks;
  while (!heads.empty() && limit > 0) {
    const auto head = heads.extract(heads.begin());
    auto& [needs, line] = *head.mapped();
    std::optional<Grant> grant;
    if (passthrough_) {
      grant = Grant{.load = needs.load};
    } else if (line.hopeless_in != fleet.generation()) {
      grant = place(fleet, needs, earmarks);
    }
    if (!grant) {
      turn_down(needs, line, fleet, earmarks, listener);
      continue;
    }
    if (line.tickets.size() > 1) heads.emplace(*std::next(line.tickets.begin()), head.mapped());
    const Uid& task = head.key().seniority.task;
    remove(task);
    listener.granted(task, std::move(*grant));
    --limit;
  }
}

void Queue::turn_down(const Needs& needs, Line& line, const Fleet& fleet, Earmarks& earmarks,
                      const Listener& listener) {
  if (line.hopeless_in != fleet.generation()) {
    const bool busy = await_room(fleet, needs, earmarks);
    line.hopeless_in = busy ? std::nullopt : std::optional(fleet.generation());
    Explanation why = busy ? explain_busy(needs) : explain_no_room(fleet, needs);
    if (line.why != why) {
      line.why = std::move(why);
      for (const Ticket& ticket : line.tickets) line.newcomers.insert(ticket.seniority.task);
    }
  }
  for (const Uid& task : std::exchange(line.newcomers, {})) listener.explained(task);
}

}  // namespace taskworker
