#pragma once

#include <functional>
#include <optional>
#include <string>

#include "kube/backoff.hpp"
#include "kube/lease.hpp"

namespace kube::detail {

// Releases the Lease if `identity` holds it, and gives up after a second.
class Resignation {
 public:
  // `held` is the Lease as last seen, if it was ours then. It saves a read.
  Resignation(Loop& loop, LeaseStore& store, std::string identity, const std::optional<Lease>& held,
              std::function<void()> done);
  Resignation(const Resignation&) = delete;
  Resignation& operator=(const Resignation&) = delete;

 private:
  void read();
  void read_later();
  void release(Lease lease);
  void finish();

  Loop& loop_;
  LeaseStore& store_;
  std::string identity_;
  std::function<void()> done_;
  Backoff backoff_{Duration{20}, Duration{200}};
  Handle step_;
  Handle deadline_;
};

}  // namespace kube::detail
