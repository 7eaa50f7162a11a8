#pragma once

#include "tests/sim/model/replica_loop.hpp"

namespace taskworker::sim {

// One watch: a consistent list, then a table's changes in order, however late.
class Stream {
 public:
  // The table, with its type erased.
  struct Source {
    std::function<std::size_t()> changes;  // How many there have been.
    std::function<Action()> list;          // Reads now. The action hands over what was read.
    std::function<void(std::size_t)> record_event;  // Hands over one change.
    std::function<bool(std::size_t)> removes;
  };

  // Nothing is handed over before `stalled_until`, which may move.
  Stream(ReplicaLoop& loop, Dice& dice, const Instant& stalled_until, Source source)
      : loop_(loop), dice_(dice), stalled_until_(stalled_until), source_(std::move(source)) {}

  // Starts over, as after 410 Gone: the changes not yet handed over never will be.
  void relist();
  // Hands over up to `count` changes again, back to the last removal. The real watcher drops every
  // replay, so this is more than a feed may do.
  void replay(std::size_t count);
  void pump();
  void close() { *ticket_ = false; }

 private:
  void when_flowing(Action action);

  ReplicaLoop& loop_;
  Dice& dice_;
  const Instant& stalled_until_;
  Source source_;
  ReplicaLoop::Ticket ticket_ = ReplicaLoop::new_ticket();
  std::size_t listed_at_ = 0;
  std::size_t next_ = 0;
  bool busy_ = false;
};

template <class T>
bool watched(const T* object) {
  if constexpr (std::is_same_v<T, Pod>) return object && object->labelled;
  return object != nullptr;
}

template <class T>
Stream::Source source_of(const Table<T>& table, const Feed<T>& feed) {
  // A feed may keep state between lists, so there is only one copy of it.
  const auto listed = std::make_shared<decltype(feed.listed)>(feed.listed);
  const auto list = [&table, listed]() -> Action {
    return [listed, rows = table.all(), version = table.revision()] {
      std::vector<T> objects;
      for (const T* row : rows) {
        if (watched(row)) objects.push_back(*row);
      }
      (*listed)(std::move(objects), version);
    };
  };
  const auto record_event = [&table, feed](std::size_t index) {
    const auto change = table.changes()[index];
    if (watched(change.after)) return feed.changed(*change.after);
    if (!watched(change.before)) return;
    T last = *change.before;
    Table<T>::stamp(last, change.version);
    feed.removed(std::move(last));
  };
  return {[&table] { return table.changes().size(); }, list, record_event,
          [&table](std::size_t index) { return !watched(table.changes()[index].after); }};
}

}  // namespace taskworker::sim
