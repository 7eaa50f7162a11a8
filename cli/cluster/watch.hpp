#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "cli/cluster/session.hpp"
#include "kube/informer.hpp"
#include "kube/watcher.hpp"

namespace taskworker::cli {

// A collection, and how to read its objects. `decode` returns nothing for one of no interest.
template <class T>
struct Source {
  kube::Collection collection;
  std::function<std::optional<T>(const Json&)> decode;
};

// The part of a Watch that is the same for every kind: how it fares.
class Subscription {
 public:
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;

  // Waits for the first list, or for the refusal in its place.
  void await_answer();

  // What waiting will not cure: any failure of the first list, and later a loss of access.
  [[nodiscard]] const std::optional<kube::Error>& refusal() const { return refusal_; }
  void throw_if_refused() const;

  // Why the records may be out of date, while the watch keeps failing.
  [[nodiscard]] std::optional<kube::Error> outage() const;

  // Rises with every change.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

 protected:
  explicit Subscription(Session& session);
  ~Subscription() = default;

  void on_object(const Json& object, const std::function<void()>& decode);
  void on_change();
  void on_failure(const kube::Error& error);

  kube::Handle watch_;

 private:
  Session& session_;
  std::uint64_t revision_ = 0;
  std::optional<kube::Error> refusal_;
  std::optional<kube::Error> failure_;
  kube::Instant failed_at_;
  Timer patience_;
};

// The records of a collection as they are now. Every change wakes the session. An object that
// cannot be decoded is left out with a warning.
template <class T>
class Watch final : public Subscription {
 public:
  Watch(Session& session, Source<T> source) : Subscription(session) {
    const auto decode = [this, read = std::move(source.decode)](const Json& object) {
      const Ref ref = api::ref_of(object);
      Entry entry{{ref.ns, ref.name}};
      on_object(object, [&] {
        if (auto record = read(object)) entry.record = std::make_unique<T>(*std::move(record));
      });
      return entry;
    };
    const auto remove = [this](const Key& key) {
      records_.erase(key);
      on_change();
    };
    const auto put = [this, remove](Entry entry) {
      if (!entry.record) return remove(entry.key);
      records_.insert_or_assign(entry.key, std::move(*entry.record));
      on_change();
    };
    watch_ = kube::subscribe(session.client(), std::move(source.collection), decode,
                             kube::keep_in_sync<Entry>(records_, std::mem_fn(&Entry::key), put,
                                                       remove, [this] { on_change(); }),
                             [this](const kube::Error& error) { on_failure(error); });
  }

  [[nodiscard]] bool empty() const { return records_.empty(); }

  // By namespace and name.
  [[nodiscard]] std::vector<T> records() const {
    std::vector<T> all;
    for (const auto& [key, record] : records_) all.push_back(record);
    return all;
  }

 private:
  using Key = std::pair<std::string, std::string>;

  struct Entry {
    Key key;
    std::unique_ptr<T> record;  // Null for an object of no interest, as most pods are.
  };

  std::map<Key, T> records_;
};

// The records as they are now, or nothing if the user may not list them. Other failures throw.
template <class T>
std::optional<std::vector<T>> list_if_allowed(Session& session, Source<T> source) {
  Watch<T> watch(session, std::move(source));
  watch.await_answer();
  if (watch.refusal() && watch.refusal()->forbidden()) return std::nullopt;
  watch.throw_if_refused();
  return watch.records();
}

template <class T>
std::vector<T> list(Session& session, Source<T> source) {
  Watch<T> watch(session, std::move(source));
  watch.await_answer();
  watch.throw_if_refused();
  return watch.records();
}

}  // namespace taskworker::cli
