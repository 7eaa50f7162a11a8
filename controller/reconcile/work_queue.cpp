#include "controller/reconcile/work_queue.hpp"

#include "controller/telemetry/log.hpp"
#include "core/model/index.hpp"

namespace taskworker {
namespace {

constexpr kube::Duration kLongestPromptRequest{1'000};

}  // namespace

void WorkQueue::enqueue(const Uid& uid) {
  if (std::exchange(items_[uid].enqueued, true)) return;
  enqueued_.push_back(uid);
  wake_();
}

void WorkQueue::enqueue_changed(const Uid& uid) {
  Item& item = items_[uid];
  item.heard_news = true;
  if (item.stale) item.pause = {};
  enqueue(uid);
}

void WorkQueue::requeue(const Uid& uid, const RequeueAt& requeue) {
  Item& item = items_[uid];
  if (item.requeue_at == requeue.next()) return;
  item.requeue_at = requeue.next();
  item.requeue = {};
  if (!item.requeue_at) return;
  item.requeue = loop_.after(*item.requeue_at - loop_.wall_time(), [this, uid] {
    items_[uid].requeue_at.reset();
    enqueue(uid);
  });
}

void WorkQueue::forget(const Uid& uid) {
  const auto removed = items_.extract(uid);
  if (!removed || !removed.mapped().lane) return;
  vacate(removed.mapped());
  wake_();
}

bool WorkQueue::busy(const Uid& uid) const {
  const Item* item = lookup(items_, uid);
  return item && item->lane;
}

std::optional<Uid> WorkQueue::next() {
  const auto take = [&](std::deque<Uid>& uids, auto Item::* flag) -> std::optional<Uid> {
    while (!uids.empty()) {
      Uid uid = std::move(uids.front());
      uids.pop_front();
      Item* item = lookup(items_, uid);
      if (!item) continue;
      item->*flag = {};
      return uid;
    }
    return std::nullopt;
  };
  // The parked come first, or a stream of new work could keep their lane full for ever.
  for (Traffic& lane : lanes_) {
    if (lane.in_flight >= lane.capacity) continue;
    if (auto uid = take(lane.parked, &Item::parked)) return uid;
  }
  return take(enqueued_, &Item::enqueued);
}

WorkQueue::Item* WorkQueue::admit(const Ref& object, Lane lane) {
  const Uid& uid = object.uid;
  Item& item = items_[uid];
  if (item.lane || item.pause) return nullptr;
  Traffic& load = traffic(lane);
  if (Hanging* own = lookup(load.hanging, object.ns); own && own->requests >= load.capacity) {
    own->parked.insert(uid);
    return nullptr;
  }
  if (load.in_flight >= load.capacity) {
    // One that waited in another lane may since have changed its mind.
    if (std::exchange(item.parked, lane) != lane) load.parked.push_back(uid);
    return nullptr;
  }
  ++load.in_flight;
  item.lane = lane;
  item.heard_news = false;
  item.until_hanging = loop_.after(kLongestPromptRequest, [this, &item, &load, ns = object.ns] {
    --load.in_flight;
    ++load.hanging[ns].requests;
    item.hangs_in = ns;
    wake_();
  });
  return &item;
}

void WorkQueue::vacate(Item& item) {
  const auto lane = std::exchange(item.lane, std::nullopt);
  if (!lane) return;
  Traffic& load = traffic(*lane);
  item.until_hanging = {};
  const auto ns = std::exchange(item.hangs_in, std::nullopt);
  if (!ns) return void(--load.in_flight);
  Hanging& own = load.hanging.at(*ns);
  for (const Uid& parked : std::exchange(own.parked, {})) {
    if (items_.contains(parked)) enqueue(parked);
  }
  if (--own.requests == 0) load.hanging.erase(*ns);
}

// `uid` is a copy, since the reply that holds it ends here.
void WorkQueue::conclude(Uid uid, Outcome outcome) {
  Item& item = items_.at(uid);
  vacate(item);
  item.request = {};
  item.stale = outcome == Outcome::Stale;
  if (outcome == Outcome::Progress) {
    item.backoff.reset();
  } else if (!item.stale || !item.heard_news) {
    item.pause = loop_.after(item.backoff.next(loop_), [this, uid] {
      enqueue(uid);
      items_[uid].pause = {};
    });
  }
  enqueue(uid);
}

WorkQueue::Outcome WorkQueue::outcome_of(const kube::Error& error, const std::string& subject) {
  const bool stale = error.conflict() || error.not_found();
  log(stale ? Level::Debug : Level::Warning, subject + ": will try again: " + error.message);
  return stale ? Outcome::Stale : Outcome::Failure;
}

}  // namespace taskworker
