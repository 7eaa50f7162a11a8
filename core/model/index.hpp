#pragma once

#include <map>
#include <set>

#include "core/model/basics.hpp"

namespace taskworker {

// Groups values by a key, in order. An empty group takes no memory.
template <class Key, class Value = Uid>
class Index {
 public:
  void insert(const Key& key, const Value& value) { groups_[key].insert(value); }

  void erase(const Key& key, const Value& value) {
    const auto group = groups_.find(key);
    if (group == groups_.end()) return;
    group->second.erase(value);
    if (group->second.empty()) groups_.erase(group);
  }

  const std::set<Value>& operator[](const Key& key) const {
    static const std::set<Value> none;
    const auto group = groups_.find(key);
    return group == groups_.end() ? none : group->second;
  }

 private:
  std::map<Key, std::set<Value>> groups_;
};

// Adds to a tally, which keeps no zeros.
template <class Key>
void count(std::map<Key, int>& tally, const Key& key, int amount) {
  const auto entry = tally.try_emplace(key).first;
  entry->second += amount;
  if (entry->second == 0) tally.erase(entry);
}

// The value under `key`, or null.
template <class Map, class Key>
auto* lookup(Map& map, const Key& key) {
  const auto entry = map.find(key);
  return entry == map.end() ? nullptr : &entry->second;
}

}  // namespace taskworker
