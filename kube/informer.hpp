// Keeps a keyed store equal to a collection, and says what changed.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "kube/feed.hpp"

namespace kube {

// For a map that has another owner, such as one with indexes. `put(T)` and `remove(key)` change
// `store`. A list puts every object, removes the keys that it lacks, and then calls `listed`.
template <class T, class Store, class KeyOf, class Put, class Remove>
Feed<T> keep_in_sync(const Store& store, KeyOf key_of, Put put, Remove remove,
                     std::function<void()> listed = {}) {
  const auto replace = [=, &store](std::vector<T> objects, Version) {
    std::set<typename Store::key_type> gone;
    for (const auto& entry : store) gone.insert(gone.end(), entry.first);
    for (T& object : objects) {
      gone.erase(key_of(object));
      put(std::move(object));
    }
    for (const auto& key : gone) remove(key);
    if (listed) listed();
  };
  return {replace, put, [=](const T& object) { remove(key_of(object)); }};
}

// The same with a map of its own. It must outlive the watch that is given its feed.
template <class Key, class T>
class Informer {
 public:
  // Each is optional, and runs once the store has changed.
  struct Handlers {
    std::function<void(const T&)> changed;
    std::function<void(const T&)> removed;  // Gets the object as it was stored.
    std::function<void()> listed;
  };

  Informer() = default;
  Informer(const Informer&) = delete;
  Informer& operator=(const Informer&) = delete;

  Feed<T> feed(std::function<Key(const T&)> key_of, Handlers on = {}) {
    const auto put = [this, key_of, changed = std::move(on.changed)](T object) {
      Key key = key_of(object);
      const T& stored = store_.insert_or_assign(std::move(key), std::move(object)).first->second;
      if (changed) changed(stored);
    };
    const auto remove = [this, removed = std::move(on.removed)](const Key& key) {
      const auto gone = store_.extract(key);
      if (gone && removed) removed(gone.mapped());
    };
    return keep_in_sync<T>(store_, key_of, put, remove, std::move(on.listed));
  }

  [[nodiscard]] const std::map<Key, T>& store() const { return store_; }

 private:
  std::map<Key, T> store_;
};

}  // namespace kube
