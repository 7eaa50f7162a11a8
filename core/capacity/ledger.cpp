#include "core/capacity/ledger.hpp"

#include <algorithm>
#include <cassert>

namespace taskworker {

Portion& Portion::operator-=(const Portion& other) {
  gpus -= other.gpus;
  cores -= other.cores;
  load -= other.load;
  return *this;
}

void Ledger::put(const Uid& holder, Hold hold) {
  assert(hold.fenced || !hold.counted);
  assert(!(hold.reserved && hold.fenced));  // Only a pod can be in doubt.
  release(holder);
  by_node_.insert(hold.grant.node, holder);
  by_lock_.insert(hold.lock, holder);
  for (const std::string& claim : hold.volume_claims) by_claim_.insert(claim, holder);
  if (hold.fenced) fenced_.insert(holder);
  tally(hold, 1);
  holds_.emplace(holder, std::move(hold));
  assert(fenced_.size() <= holds_.size());
}

void Ledger::release(const Uid& holder) {
  const auto released = holds_.extract(holder);
  if (!released) return;
  by_node_.erase(released.mapped().grant.node, released.key());
  fenced_.erase(released.key());
  by_lock_.erase(released.mapped().lock, released.key());
  for (const auto& claim : released.mapped().volume_claims) by_claim_.erase(claim, released.key());
  tally(released.mapped(), -1);
  assert(!holds_.empty() || (by_namespace_.empty() && fenced_.empty()));
}

void Ledger::tally(const Hold& hold, int sign) {
  Holdings& holdings = by_namespace_[hold.task.ns];
  holdings.gpus += sign * hold.grant.load.gpus;
  if (hold.stuck()) holdings.stuck += sign * hold.grant.load.gpus;
  if (hold.leaving) holdings.leaving += sign * hold.grant.load.gpus;
  if (hold.preemptible) count(preemptible_, {hold.task.ns, hold.preemptible->priority}, sign);
  if (hold.reserved) holdings.reserved.add(hold.grant.load, sign);
  assert(0 <= holdings.stuck && holdings.stuck <= holdings.gpus);
  assert(0 <= holdings.reserved.gpus && holdings.reserved.gpus <= holdings.gpus);
  if (holdings.gpus == 0 && holdings.reserved == Resources{}) by_namespace_.erase(hold.task.ns);
}

Ledger::Holdings Ledger::holdings(const std::string& ns) const {
  const Holdings* found = lookup(by_namespace_, ns);
  return found ? *found : Holdings{};
}

const Hold* Ledger::find(const Uid& holder) const { return lookup(holds_, holder); }

const Hold* Ledger::holder_of(const OwnerLock& lock, const Uid& self) const {
  const Hold* found = nullptr;
  for (const Uid& holder : by_lock_[lock]) {
    if (holder == self) continue;
    found = find(holder);
    if (found->fenced) break;
  }
  return found;
}

std::vector<std::string> Ledger::nodes_with_fenced_gpus(std::size_t limit) const {
  std::set<std::string> nodes;
  for (const Uid& holder : fenced_) {
    const Hold& hold = holds_.at(holder);
    const Grant& grant = hold.grant;
    if (grant.node.empty() || nodes.size() == limit) continue;
    if (grant.load.gpus > 0 && !hold.counted) nodes.insert(grant.node);
  }
  return {nodes.begin(), nodes.end()};
}

Ledger::Usage Ledger::usage(const std::string& node) const {
  Usage usage;
  for (const Uid& holder : by_node_[node]) usage.push_back(find(holder));
  return usage;
}

bool fences_all_gpus(const Ledger::Usage& usage, const std::string& asked_agent) {
  return std::ranges::any_of(usage,
                             [&](const Hold* hold) { return hold->fences_all_gpus(asked_agent); });
}

}  // namespace taskworker
