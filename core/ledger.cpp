#include "core/ledger.hpp"

namespace taskworker {

Share& Share::operator+=(const Grant& grant) {
  gpus |= grant.gpus;
  cores |= grant.cores;
  load += grant.load;
  return *this;
}

Share Share::operator-(const Share& other) const {
  return {gpus - other.gpus, cores - other.cores, load - other.load};
}

void Ledger::put(const Uid& holder, Hold hold) {
  release(holder);
  by_node_.insert(hold.grant.node, holder);
  by_turn_.insert(hold.turn, holder);
  holds_.emplace(holder, std::move(hold));
}

void Ledger::release(const Uid& holder) {
  const auto released = holds_.extract(holder);
  if (!released) return;
  by_node_.erase(released.mapped().grant.node, released.key());
  by_turn_.erase(released.mapped().turn, released.key());
}

const Hold* Ledger::find(const Uid& holder) const { return lookup(holds_, holder); }

const Hold* Ledger::holder_of(const Turn& turn) const {
  const Hold* found = nullptr;
  for (const Uid& holder : by_turn_[turn]) {
    found = find(holder);
    if (found->fenced) break;
  }
  return found;
}

Ledger::Usage Ledger::usage(const std::string& node) const {
  Usage usage;
  for (const Uid& holder : by_node_[node]) {
    const Hold& hold = holds_.at(holder);
    usage.held += hold.grant;
    if (!hold.fenced) continue;
    usage.fenced += hold.grant;
    usage.fence = &hold;
  }
  return usage;
}

}  // namespace taskworker
