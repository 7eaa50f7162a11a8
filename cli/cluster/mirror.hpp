#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "cli/cluster/session.hpp"
#include "kube/watcher.hpp"

namespace taskworker::cli {

// A collection, and how to read its objects. `decode` returns nothing for one of no interest.
template <class T>
struct Source {
  kube::Collection collection;
  std::function<std::optional<T>(const Json&)> decode;
};

// The part of a Mirror that is the same for every kind: the watch, and how it fares.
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
  Subscription(Session& session, kube::Collection collection, kube::WatchSink records);
  ~Subscription() = default;

 private:
  void on_failure(const kube::Error& error);

  Session& session_;
  std::uint64_t revision_ = 0;
  std::optional<kube::Error> refusal_;
  std::optional<kube::Error> failure_;
  kube::Instant failed_at_;
  Timer patience_;
  kube::Handle watch_;
};

// The records of a collection as they are now. Every change wakes the session. An object that
// cannot be decoded is left out with a warning.
template <class T>
class Mirror final : public Subscription {
 public:
  Mirror(Session& session, Source<T> source)
      : Subscription(session, std::move(source.collection),
                     {.listing = [this] { incoming_.clear(); },
                      .item = [this](const Json& object) { put(incoming_, object); },
                      .listed = [this](kube::Version) { records_ = std::exchange(incoming_, {}); },
                      .changed = [this](const Json& object) { put(records_, object); },
                      .removed = [this](const Json& object) { records_.erase(key_of(object)); }}),
        decode_(std::move(source.decode)) {}

  [[nodiscard]] bool empty() const { return records_.empty(); }

  // By namespace and name.
  [[nodiscard]] std::vector<T> records() const {
    std::vector<T> all;
    for (const auto& [key, record] : records_) all.push_back(record);
    return all;
  }

 private:
  using Key = std::pair<std::string, std::string>;

  static Key key_of(const Json& object) {
    const Ref ref = api::ref_of(object);
    return {ref.ns, ref.name};
  }

  void put(std::map<Key, T>& records, const Json& object) {
    if (auto record = decode_(object)) {
      records.insert_or_assign(key_of(object), *std::move(record));
    } else {
      records.erase(key_of(object));
    }
  }

  std::function<std::optional<T>(const Json&)> decode_;
  std::map<Key, T> records_;
  std::map<Key, T> incoming_;
};

// The records as they are now, or nothing if the user may not list them. Other failures throw.
template <class T>
std::optional<std::vector<T>> list_if_allowed(Session& session, Source<T> source) {
  Mirror<T> mirror(session, std::move(source));
  mirror.await_answer();
  if (mirror.refusal() && mirror.refusal()->forbidden()) return std::nullopt;
  mirror.throw_if_refused();
  return mirror.records();
}

template <class T>
std::vector<T> list(Session& session, Source<T> source) {
  Mirror<T> mirror(session, std::move(source));
  mirror.await_answer();
  mirror.throw_if_refused();
  return mirror.records();
}

}  // namespace taskworker::cli
