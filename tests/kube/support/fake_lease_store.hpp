#pragma once

#include <list>
#include <optional>

#include "kube/lease.hpp"

namespace kube::test {

// The Lease as the API server has it.
struct LeaseServer {
  Result<Lease> read() {
    if (!lease) return Error{404};
    return *lease;
  }

  Result<Lease> write(Lease next) {
    if (next.version != 0 && !lease) return Error{404};
    if (lease && next.version != lease->version) return Error{409};
    next.version = ++version;
    lease = next;
    for (const auto& watcher : watchers) watcher(next, false);
    return next;
  }

  // An edit by somebody else.
  void set(const std::string& holder, std::int64_t term) {
    write({.version = lease ? lease->version : 0,
           .holder = holder,
           .term = term,
           .duration = std::chrono::seconds{15}});
  }

  void remove() {
    Lease last = *std::exchange(lease, std::nullopt);
    last.version = ++version;
    for (const auto& watcher : watchers) watcher(last, true);
  }

  std::optional<Lease> lease;
  Version version = 1;
  std::list<std::function<void(const Lease&, bool removed)>> watchers;
};

// One process's path to a LeaseServer, with faults that a test can switch.
class FakeLeaseStore final : public LeaseStore {
 public:
  FakeLeaseStore(Loop& loop, LeaseServer& server) : loop_(loop), server_(server) {}

  Handle watch(Feed<Lease> feed) override {
    auto open = std::make_shared<bool>(true);
    later(watch_delay, [open, feed, lease = server_.lease, version = server_.version] {
      if (*open) feed.listed(lease ? std::vector{*lease} : std::vector<Lease>{}, version);
    });
    server_.watchers.emplace_back([this, open, feed](const Lease& lease, bool removed) {
      if (deaf || away) return;
      later(watch_delay, [=] {
        if (*open) (removed ? feed.removed : feed.changed)(lease);
      });
    });
    return Handle([open] { *open = false; });
  }

  Handle read(Reply<Lease> reply) override {
    ++reads;
    return request([this] { return server_.read(); }, std::move(reply));
  }

  Handle write(const Lease& lease, Reply<Lease> reply) override {
    ++writes;
    return request([this, lease] { return server_.write(lease); }, std::move(reply));
  }

  Duration request_delay{10};
  Duration reply_delay{10};
  Duration watch_delay{10};
  bool away = false;          // Requests fail without effect.
  bool deaf = false;          // The watch is silent.
  bool lose_replies = false;  // Requests take effect, and then fail.
  int reads = 0;
  int writes = 0;

 private:
  void later(Duration delay, std::function<void()> action) {
    pending_.push_back(loop_.after(delay, std::move(action)));
  }

  Handle request(const std::function<Result<Lease>()>& serve, Reply<Lease> reply) {
    auto wanted = std::make_shared<bool>(true);
    later(request_delay, [this, serve, wanted, reply = std::move(reply)] {
      Result<Lease> result = away ? Error{} : serve();
      if (lose_replies) result = Error{};
      later(reply_delay, [=] {
        if (*wanted) reply(result);
      });
    });
    return Handle([wanted] { *wanted = false; });
  }

  Loop& loop_;
  LeaseServer& server_;
  std::vector<Handle> pending_;
};

}  // namespace kube::test
