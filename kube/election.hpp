#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "kube/lease.hpp"
#include "kube/loop.hpp"

namespace kube {

// Elects one leader among the processes that share a Lease, from construction on.
//
// A standby watches the Lease. It takes it at once when it is absent or released, and otherwise
// after seeing it unchanged for its duration. Each new holder raises the term by one; only the
// deletion of the Lease can make a term repeat.
//
// Time only decides when a standby tries. A leader that cannot reach the API server goes on
// believing that it leads, so whatever needs a single actor must go through `confirm`.
//
// It may be destroyed at any time, also inside a callback. No callback runs inside a member call.
class Election {
 public:
  struct Options {
    std::string identity;  // Not empty, and unique to this process: a restart needs a new one.
    std::chrono::seconds lease_duration{15};
  };

  // Each runs at most once.
  struct Callbacks {
    std::function<void(std::int64_t term)> elected;
    // The term is over, for good. `holder` is empty if the Lease was deleted or released by hand.
    std::function<void(const std::string& holder)> deposed;
  };

  Election(Loop& loop, LeaseStore& store, Options options, Callbacks callbacks);
  ~Election();

  // Runs `confirmed` once a linearizable read that began after this call has shown this
  // process holding its term, so no successor was elected before this call. Calls share reads, and
  // failed reads are tried again. It never runs unless this process leads, now and then.
  Handle confirm(std::function<void()> confirmed);

  // Leaves the election for good, and releases the Lease so that a standby takes over at once.
  // `done` runs within a second even if the API server is away; no other callback runs any more.
  void resign(std::function<void()> done);

  // Whether this process was elected, and has neither resigned nor learnt of being deposed.
  [[nodiscard]] bool leading() const;

 private:
  class Candidate;
  std::unique_ptr<Candidate> candidate_;
};

}  // namespace kube
