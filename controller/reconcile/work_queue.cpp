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
  if (const auto& pacing = items_[uid].pacing) {
    pacing->heard_news = true;
    if (pacing->stale) pacing->pause = {};
  }
  enqueue(uid);
}

void WorkQueue::requeue(const Uid& uid, const RequeueAt& requeue) {
  Item& item = items_[uid];
  if (item.requeue_at == requeue.next()) return;
  cancel_requeue(item);
  item.requeue_at = requeue.next();
  if (!item.requeue_at) return;
  item.requeue = requeues_.emplace(loop_.now() + (*item.requeue_at - loop_.wall_time()), uid);
  if (item.requeue == requeues_.begin()) await_next_requeue();
}

void WorkQueue::cancel_requeue(Item& item) {
  if (!std::exchange(item.requeue_at, std::nullopt)) return;
  const bool was_next = item.requeue == requeues_.begin();
  requeues_.erase(item.requeue);
  if (was_next) await_next_requeue();
}

void WorkQueue::await_next_requeue() {
  next_requeue_ = {};
  if (requeues_.empty()) return;
  next_requeue_ = loop_.after(requeues_.begin()->first - loop_.now(), [this] {
    const Uid uid = requeues_.begin()->second;
    cancel_requeue(items_.at(uid));
    enqueue(uid);
  });
}

void WorkQueue::forget(const Uid& uid) {
  const auto removed = items_.extract(uid);
  if (!removed) return;
  Item& item = removed.mapped();
  cancel_requeue(item);
  if (!item.pacing || !item.pacing->lane) return;
  vacate(*item.pacing);
  wake_();
}

bool WorkQueue::busy(const Uid& uid) const {
  const Item* item = lookup(items_, uid);
  return item && item->pacing && item->pacing->lane;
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

WorkQueue::Pacing* WorkQueue::admit(const Ref& object, Lane lane) {
  const Uid& uid = object.uid;
  Item& item = items_[uid];
  if (item.pacing && (item.pacing->lane || item.pacing->pause)) return nullptr;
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
  if (!item.pacing) item.pacing = std::make_unique<Pacing>();
  Pacing& pacing = *item.pacing;
  pacing.lane = lane;
  pacing.heard_news = false;
  pacing.until_hanging = loop_.after(kLongestPromptRequest, [this, &pacing, &load, ns = object.ns] {
    --load.in_flight;
    ++load.hanging[ns].requests;
    pacing.hangs_in = ns;
    wake_();
  });
  return &pacing;
}

void WorkQueue::vacate(Pacing& pacing) {
  const auto lane = std::exchange(pacing.lane, std::nullopt);
  if (!lane) return;
  Traffic& load = traffic(*lane);
  pacing.until_hanging = {};
  const auto ns = std::exchange(pacing.hangs_in, std::nullopt);
  if (!ns) return void(--load.in_flight);
  Hanging& own = load.hanging.at(*ns);
  for (const Uid& parked : std::exchange(own.parked, {})) {
    if (items_.contains(parked)) enqueue(parked);
  }
  if (--own.requests == 0) load.hanging.erase(*ns);
}

// `uid` is a copy, since the reply that holds it ends here.
void WorkQueue::conclude(Uid uid, Outcome outcome) {
  std::unique_ptr<Pacing>& pacing = items_.at(uid).pacing;
  vacate(*pacing);
  pacing->request = {};
  pacing->stale = outcome == Outcome::Stale;
  if (outcome == Outcome::Progress) {
    pacing.reset();
  } else if (!pacing->stale || !pacing->heard_news) {
    pacing->pause = loop_.after(pacing->backoff.next(loop_), [this, uid] {
      enqueue(uid);
      items_.at(uid).pacing->pause = {};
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
