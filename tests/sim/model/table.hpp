#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/model/basics.hpp"

namespace taskworker::sim {

// The objects of one kind by name, and every change ever made to them. Snapshots are immutable and
// last as long as the table, so a pointer to one stays valid.
template <class T>
class Table {
 public:
  struct Change {
    const T* before;  // Null for a creation.
    const T* after;   // Null for a removal.
    Version version;
  };

  // All tables share one counter, as they do in etcd.
  explicit Table(Version& revision) : revision_(revision) {}

  [[nodiscard]] const T* find(const std::string& key) const {
    const auto row = rows_.find(key);
    return row == rows_.end() ? nullptr : row->second;
  }

  // A copy, so that the table may change during a loop over it.
  [[nodiscard]] std::vector<const T*> all() const {
    std::vector<const T*> objects;
    objects.reserve(rows_.size());
    for (const auto& row : rows_) objects.push_back(row.second);
    return objects;
  }

  const T& put(const std::string& key, T object) {
    stamp(object, ++revision_);
    const T* stored = snapshots_.emplace_back(std::make_unique<T>(std::move(object))).get();
    publish({std::exchange(rows_[key], stored), stored, revision_});
    return *stored;
  }

  void erase(const std::string& key) {
    if (const auto row = rows_.extract(key)) publish({row.mapped(), nullptr, ++revision_});
  }

  void listen(std::function<void(const Change&)> listener) {
    listeners_.push_back(std::move(listener));
  }

  static void stamp(T& object, Version version) {
    if constexpr (requires { object.version; }) object.version = version;
    if constexpr (requires { object.machine; }) object.machine.seen_at = version;
  }

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] Version revision() const { return revision_; }
  [[nodiscard]] const std::vector<Change>& changes() const { return changes_; }

 private:
  void publish(const Change& change) {
    changes_.push_back(change);
    for (const auto& listener : listeners_) listener(change);
  }

  Version& revision_;
  std::map<std::string, const T*> rows_;
  std::vector<std::unique_ptr<T>> snapshots_;
  std::vector<Change> changes_;
  std::vector<std::function<void(const Change&)>> listeners_;
};

}  // namespace taskworker::sim
