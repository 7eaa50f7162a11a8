#pragma once

#include <functional>
#include <string>

#include "kube/backoff.hpp"
#include "kube/detail/waiters.hpp"
#include "kube/lease.hpp"

namespace kube::detail {

// Whether two states of a Lease belong to one acquisition. The time tells apart two creates of one
// process, of which the first may land after the second was deleted.
inline bool same_tenure(const Lease& a, const Lease& b) {
  return a.holder == b.holder && a.term == b.term && a.acquired_at == b.acquired_at;
}

// Answers `Election::confirm` for one tenure, with one read in flight at a time.
class LeaseCheck {
 public:
  // `lost` gets the holder that a read showed instead, and must destroy this object.
  LeaseCheck(Loop& loop, LeaseStore& store, Lease tenure, std::function<void(std::string)> lost);

  Handle confirm(std::function<void()> confirmed);

 private:
  void read_after(Duration delay);
  void read();
  void judge(Waiters<>::Mark covered, const Result<Lease>& result);

  Loop& loop_;
  LeaseStore& store_;
  Lease tenure_;
  std::function<void(std::string)> lost_;
  Backoff backoff_;
  Duration patience_;
  Handle timer_;  // Set while a read is due or in flight.
  Handle read_;
  Waiters<> waiters_;
};

}  // namespace kube::detail
