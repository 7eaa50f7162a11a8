#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "core/model/basics.hpp"
#include "kube/backoff.hpp"
#include "kube/loop.hpp"
#include "kube/result.hpp"

namespace taskworker {

// Decides when each object of one kind is reconciled, and paces its requests: one in flight for an
// object, a bounded number in all, and a growing pause after each failure. A request that hangs, as
// behind a webhook, counts against its own namespace and makes room for the others.
class WorkQueue {
 public:
  // Work that keeps a GPU idle never waits behind the bookkeeping of queued tasks.
  enum class Lane { Urgent, Background, DryRun };

  enum class Outcome {
    Progress,
    Stale,  // The cache is behind, so news of the object ends the pause.
    Failure,
  };

  // `wake` asks for `next` to be called soon.
  WorkQueue(kube::Loop& loop, std::function<void()> wake) : loop_(loop), wake_(std::move(wake)) {}

  void enqueue(const Uid& uid);
  void enqueue_changed(const Uid& uid);  // The object itself has changed.
  void requeue(const Uid& uid, const RequeueAt& requeue);
  void forget(const Uid& uid);  // Also drops the reply to its request.

  [[nodiscard]] bool busy(const Uid& uid) const;  // It has a request in flight.

  // The next object to reconcile.
  std::optional<Uid> next();

  // Calls `start(reply)` if the object may make a request now, and later `finish(result)`, which
  // returns an Outcome. Either way the object is enqueued again when it may make its next.
  template <class T, class Start, class Finish>
  void request(const Ref& object, Lane lane, Start start, Finish finish) {
    Pacing* pacing = admit(object, lane);
    if (!pacing) return;
    pacing->request =
        start(kube::Reply<T>([this, uid = object.uid, finish](kube::Result<T> result) {
          conclude(uid, finish(std::move(result)));
        }));
  }

  // Logs the error, and says how to pause for it.
  static Outcome outcome_of(const kube::Error& error, const std::string& subject);

 private:
  using Requeues = std::multimap<kube::Instant, Uid>;

  // An object has this from its first request until one makes progress.
  struct Pacing {
    std::optional<Lane> lane;  // Set while a request is in flight.
    kube::Handle request;
    kube::Handle until_hanging;
    std::optional<std::string> hangs_in;  // The namespace that the request now counts against.
    bool heard_news = false;              // Since that request began.
    bool stale = false;                   // The pause is for a stale cache.
    kube::Handle pause;
    kube::Backoff backoff{kube::Duration(200), kube::Duration(10'000)};
  };

  struct Item {
    bool enqueued = false;
    std::optional<Lane> parked;
    std::optional<Time> requeue_at;
    Requeues::iterator requeue;  // Valid while `requeue_at` is set.
    std::unique_ptr<Pacing> pacing;
  };

  struct Hanging {
    std::size_t requests = 0;
    std::set<Uid> parked;
  };

  struct Traffic {
    std::size_t capacity = 0;  // For all prompt requests, and for each namespace's hanging ones.
    std::size_t in_flight = 0;
    std::deque<Uid> parked;
    std::map<std::string, Hanging> hanging;
  };

  Pacing* admit(const Ref& object, Lane lane);
  void vacate(Pacing& pacing);
  void cancel_requeue(Item& item);
  void await_next_requeue();
  void conclude(Uid uid, Outcome outcome);
  Traffic& traffic(Lane lane) { return lanes_.at(static_cast<std::size_t>(lane)); }

  kube::Loop& loop_;
  std::function<void()> wake_;
  std::map<Uid, Item> items_;
  std::deque<Uid> enqueued_;
  Requeues requeues_;
  kube::Handle next_requeue_;
  std::array<Traffic, 3> lanes_{Traffic{.capacity = 12}, Traffic{.capacity = 4},
                                Traffic{.capacity = 4}};
};

}  // namespace taskworker
