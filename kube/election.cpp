#include "kube/election.hpp"

#include <algorithm>
#include <list>
#include <optional>
#include <stdexcept>
#include <utility>

#include "kube/backoff.hpp"
#include "kube/detail/lease_check.hpp"
#include "kube/detail/resignation.hpp"

namespace kube {

// Standby and leader run one cycle: wait, then write the Lease at the version last seen. News of a
// later version, from the watch or any reply, restarts the cycle. A write that brings none is
// followed by a read, since it may have landed, and then by another write.
//
// A callback may destroy this object, so it is always the last thing that a member does.
class Election::Candidate {
 public:
  Candidate(Loop& loop, LeaseStore& store, Options options, Callbacks callbacks)
      : loop_(loop),
        store_(store),
        options_(std::move(options)),
        callbacks_(std::move(callbacks)),
        renew_every_(Duration{options_.lease_duration} / 3),
        backoff_(Duration{100}, renew_every_) {
    watch_ = store_.watch({
        .listed =
            [this](const std::vector<Lease>& leases, Version version) {
              leases.empty() ? saw_absence(version) : saw(leases.front());
            },
        .changed = [this](const Lease& lease) { saw(lease); },
        .removed = [this](const Lease& last) { saw_absence(last.version); },
    });
  }

  [[nodiscard]] bool leading() const { return check_.has_value(); }

  Handle confirm(std::function<void()> confirmed) {
    return leading() ? check_->confirm(std::move(confirmed)) : Handle{};
  }

  void resign(std::function<void()> done) {
    const std::optional<Lease> held = leading() ? lease_ : std::nullopt;
    withdraw();
    if (may_hold_) {
      resignations_.emplace_back(loop_, store_, options_.identity, held, std::move(done));
    } else {
      farewells_.push_back(loop_.after(Duration::zero(), std::move(done)));
    }
  }

 private:
  [[nodiscard]] bool is_news(const Lease& lease) const { return lease.version > newest_; }

  void saw(const Lease& lease) {
    highest_term_ = std::max(highest_term_, lease.term);
    if (!is_news(lease)) return;
    if (leading() && !detail::same_tenure(lease, *lease_)) return depose(lease.holder);
    newest_ = lease.version;
    lease_ = lease;
    backoff_.reset();
    if (lease.holder.empty()) return write_after(Duration::zero());
    if (lease.holder != options_.identity) {
      return write_after(lease.duration.count() > 0 ? lease.duration : options_.lease_duration);
    }
    write_after(renew_every_);
    if (!leading()) take_office();
  }

  // There was no Lease at `version`.
  void saw_absence(Version version) {
    if (version < newest_) return;
    if (leading()) return depose("");
    newest_ = version;
    lease_.reset();
    write_after(Duration::zero());
  }

  void write_after(Duration delay) {
    request_ = {};
    timer_ = loop_.after(delay, [this] { write(); });
  }

  void write() {
    Lease next = lease_.value_or(Lease{});
    next.renewed_at = loop_.wall_time();
    next.duration = options_.lease_duration;
    if (!leading()) {
      next.holder = options_.identity;
      next.term = highest_term_ + 1;
      next.acquired_at = next.renewed_at;
    }
    may_hold_ = true;
    timer_ = loop_.after(renew_every_, [this] { read(); });
    request_ = store_.write(next, [this](const Result<Lease>& result) {
      if (result.ok() && is_news(result.value())) return saw(result.value());
      timer_ = loop_.after(backoff_.next(loop_), [this] { read(); });
    });
  }

  void read() {
    timer_ = loop_.after(renew_every_, [this] { write(); });
    // News would have cancelled this read, so its answer is at least as recent as `newest_`.
    request_ = store_.read([this](const Result<Lease>& result) {
      // Then a lower version means that the store was restored from a backup.
      if (result.ok() && result.value().version < newest_) newest_ = 0;
      if (result.ok() && is_news(result.value())) return saw(result.value());
      if (!result.ok() && result.error().not_found()) return saw_absence(newest_);
      write_after(Duration::zero());
    });
  }

  void take_office() {
    const std::int64_t term = lease_->term;
    check_.emplace(loop_, store_, *lease_, [this](const std::string& holder) { depose(holder); });
    if (const auto elected = std::exchange(callbacks_.elected, nullptr)) elected(term);
  }

  // A copy, since the original may belong to what is dropped here.
  void depose(std::string successor) {
    may_hold_ = false;
    withdraw();
    if (const auto deposed = std::exchange(callbacks_.deposed, nullptr)) deposed(successor);
  }

  void withdraw() {
    watch_ = {};
    timer_ = {};
    request_ = {};
    check_.reset();
  }

  Loop& loop_;
  LeaseStore& store_;
  Options options_;
  Callbacks callbacks_;
  Duration renew_every_;
  Backoff backoff_;

  std::optional<Lease> lease_;  // As of `newest_`.
  Version newest_ = 0;
  std::int64_t highest_term_ = 0;  // Outlasts a deletion, so that a standby repeats no term.
  bool may_hold_ = false;          // A write of ours has been sent, and may have landed.

  std::optional<detail::LeaseCheck> check_;  // There while leading.
  std::list<detail::Resignation> resignations_;
  std::vector<Handle> farewells_;
  Handle watch_;
  Handle timer_;
  Handle request_;
};

Election::Election(Loop& loop, LeaseStore& store, Options options, Callbacks callbacks) {
  if (options.identity.empty() || options.lease_duration.count() <= 0) {
    throw std::invalid_argument("an election needs an identity and a positive lease duration");
  }
  candidate_ = std::make_unique<Candidate>(loop, store, std::move(options), std::move(callbacks));
}

Election::~Election() = default;

Handle Election::confirm(std::function<void()> confirmed) {
  return candidate_->confirm(std::move(confirmed));
}

void Election::resign(std::function<void()> done) { candidate_->resign(std::move(done)); }

bool Election::leading() const { return candidate_->leading(); }

}  // namespace kube
